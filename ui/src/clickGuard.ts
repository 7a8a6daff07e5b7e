// Makes a double click act once on every control.
//
// A click on a control puts a transparent overlay under the pointer, so the next click reaches
// neither that control nor whatever has replaced it.

/** The default double-click interval of macOS, and longer than that of GNOME and KDE. */
export const DOUBLE_CLICK_MS = 500;
/** A task may wait minutes for a person, while the view under the overlay changes. */
const MAX_TASK_GUARD_MS = 3000;
const CONTROLS = "button, summary, label:has([type=radio])";

interface Guard {
  overlay: HTMLElement;
  timer?: number;
  pendingTaskCount: number;
}

/** The guard of the click that is being dispatched. */
let dispatchingGuard: Guard | undefined;

export function installClickGuard() {
  addEventListener("click", guardClick, { capture: true });
  addEventListener("keydown", ignoreKeyRepeat, { capture: true });
}

/** If a click started `task`, guards that position until the task's result has been on screen. */
export function extendClickGuard(task: Promise<unknown>) {
  const guard = dispatchingGuard;
  if (!guard) return;
  guard.pendingTaskCount++;
  const timeout = new Promise((resolve) => setTimeout(resolve, MAX_TASK_GUARD_MS));
  void Promise.race([task, timeout]).finally(() => {
    guard.pendingTaskCount--;
    restartTimer(guard);
  });
}

function guardClick(event: MouseEvent) {
  // `detail` is the system's click count, and 0 for a key press.
  if (!isOnControl(event) || event.detail === 0) return;
  if (event.detail > 1) {
    // The system's double-click interval can be longer than DOUBLE_CLICK_MS.
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  dispatchingGuard = createGuard(event);
  setTimeout(() => {
    dispatchingGuard = undefined;
  });
}

function createGuard({ clientX, clientY }: MouseEvent): Guard {
  const overlay = document.createElement("div");
  const guard = { overlay, pendingTaskCount: 0 };
  overlay.className = "click-guard";
  overlay.style.left = `${clientX}px`;
  overlay.style.top = `${clientY}px`;
  overlay.addEventListener("mousedown", (event) => {
    // The focus stays on the control.
    event.preventDefault();
    restartTimer(guard);
  });
  document.documentElement.append(overlay);
  restartTimer(guard);
  return guard;
}

function restartTimer(guard: Guard) {
  clearTimeout(guard.timer);
  guard.timer = setTimeout(() => {
    if (guard.pendingTaskCount === 0) guard.overlay.remove();
  }, DOUBLE_CLICK_MS);
}

/** A held Enter key would click the focused control repeatedly. */
function ignoreKeyRepeat(event: KeyboardEvent) {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

function isOnControl({ target }: Event): boolean {
  return target instanceof Element && target.closest(CONTROLS) !== null;
}
