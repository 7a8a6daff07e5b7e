// The queue of approvals. Nothing here ever takes the focus, so no stray key can answer.

import { useEffect, useState } from "preact/hooks";
import { api } from "../api";
import { DOUBLE_CLICK_MS } from "../clickGuard";
import { countdown } from "../format";
import { useNow, useQuery, useTask } from "../hooks";
import { Button } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { Empty, Loaded, Outcome, Sentence, Tile } from "../parts/states";
import { useKeys, useSignal } from "../signals";
import { closeWindow } from "../start";
import type { Approval, Choice } from "../types";
import { DetailView } from "./DetailView";

const URGENT_MS = 30_000;
const ICONS = { command: "terminal", diff: "pencil", text: "shield" } as const;

export function Popup() {
  const approvals = useQuery(api.listApprovals, { on: "approvals" });
  const [chosen, choose] = useState<string | undefined>(location.hash.slice(1));
  useSignal("review", choose);
  useKeys((event) => event.key === "Escape" && closeWindow());
  return (
    <Loaded query={approvals} waiting="Loading the request…">
      {(queue) => {
        const place = Math.max(
          0,
          queue.findIndex(({ id }) => id === chosen),
        );
        const approval = queue[place];
        if (!approval) {
          return (
            <Empty icon="check" tone="good" title="Nothing is waiting">
              <p>Every request has been answered.</p>
            </Empty>
          );
        }
        const step = (by: number) => choose(queue.at((place + by) % queue.length)?.id);
        return (
          <div class="popup">
            {queue.length > 1 && (
              <nav aria-label="Waiting requests">
                <span>
                  Request {place + 1} of {queue.length}
                </span>
                <Button
                  look="quiet"
                  icon="left"
                  label="Previous request"
                  onClick={() => step(-1)}
                />
                <Button look="quiet" icon="right" label="Next request" onClick={() => step(1)} />
              </nav>
            )}
            <Request key={approval.id} approval={approval} />
          </div>
        );
      }}
    </Loaded>
  );
}

function Request({ approval }: { approval: Approval }) {
  const task = useTask();
  const [hasSettled, setSettled] = useState(false);
  useEffect(() => {
    // A click aimed at the previous request, or at the window below, must not answer this one.
    const timer = setTimeout(() => setSettled(true), DOUBLE_CLICK_MS);
    return () => clearTimeout(timer);
  }, []);
  const disabled = !hasSettled || task.busy;
  const answer = (choice: Choice) => task.run(() => api.answerApproval(approval.id, choice.answer));
  const [approve, deny, ...lasting] = approval.choices;
  return (
    <>
      <main>
        <header>
          <Tile icon={ICONS[approval.detail.kind]} tone="accent" />
          <div class="words">
            <h1>{approval.title}</h1>
            <p>
              Asked by <strong>{approval.requester}</strong>
            </p>
          </div>
          {approval.expires_at !== null && <TimeLeft until={approval.expires_at} />}
        </header>
        <DetailView detail={approval.detail} folder={approval.folder} />
        <p class="reason">
          <Icon name="info" />
          <span>
            <Sentence text={approval.reason} />
          </span>
        </p>
        <Outcome of={task} />
      </main>
      <footer>
        <div class="answers">
          {deny && (
            <Button disabled={disabled} onClick={() => answer(deny)}>
              {deny.label}
            </Button>
          )}
          {approve && (
            <Button look="primary" disabled={disabled} onClick={() => answer(approve)}>
              {approve.label}
            </Button>
          )}
        </div>
        <div class="grants">
          {lasting.map((choice) => (
            <button
              key={choice.answer}
              type="button"
              class="lasting"
              disabled={disabled}
              onClick={() => answer(choice)}
            >
              <Icon name={choice.answer === "trust" ? "folder" : "shield"} />
              <span>
                <strong>{choice.label}</strong>
                <small>
                  <Sentence text={choice.grants ?? ""} />
                </small>
              </span>
            </button>
          ))}
        </div>
      </footer>
    </>
  );
}

function TimeLeft({ until }: { until: number }) {
  const now = useNow(1000);
  return (
    <span class={`time-left ${until - now < URGENT_MS ? "warn" : "plain"}`} role="timer">
      <Icon name="clock" />
      {countdown(until, now)} left
    </span>
  );
}
