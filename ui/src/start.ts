// Starts a page as part of an app: no browser menu, and the usual key to close the window.

import "./styles/base.css";
import "./styles/controls.css";
import { invoke } from "@tauri-apps/api/core";
import { render, type VNode } from "preact";
import { installClickGuard } from "./clickGuard";
import { subscribe } from "./signals";

export async function start(page: VNode) {
  addEventListener("contextmenu", (event) => {
    const hasTextToEdit = event.target instanceof HTMLInputElement || !getSelection()?.isCollapsed;
    if (!hasTextToEdit) event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (isShortcut(event, "w")) closeWindow();
  });
  installClickGuard();
  await subscribe();
  render(page, document.body);
}

export function isShortcut(event: KeyboardEvent, key: string): boolean {
  return (event.ctrlKey || event.metaKey) && event.key === key;
}

export function closeWindow() {
  void invoke("plugin:window|close");
}
