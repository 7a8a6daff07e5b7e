// Reading from the tray app and acting on it, each with a waiting and an error state.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { extendClickGuard } from "./clickGuard";
import { type Signal, useSignal } from "./signals";

export interface Query<T> {
  data?: T;
  error?: string;
  reload: () => Promise<void>;
}

/** Reads at once, and again on a signal or at an interval. An overtaken answer is dropped. */
export function useQuery<T>(
  read: () => Promise<T>,
  again: { on?: Signal; everyMs?: number } = {},
): Query<T> {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const turns = useRef({ asked: 0, shown: 0 }).current;
  const reload = async () => {
    const turn = ++turns.asked;
    const next = await read().then(
      (data) => ({ data }),
      (error) => ({ error: String(error) }),
    );
    if (turn < turns.shown) return;
    turns.shown = turn;
    setState(next);
  };
  useLayoutEffect(() => void reload(), []);
  useSignal(again.on, reload);
  useInterval(reload, again.everyMs);
  return { ...state, reload };
}

export interface Task {
  busy: boolean;
  error?: string;
  notes: string[];
  /** Shows the failure, or the notes of a save, and then calls the task's `after`. */
  run: (work: () => Promise<unknown>) => Promise<void>;
}

export function useTask(after?: () => unknown): Task {
  const [state, setState] = useState<Omit<Task, "run">>({ busy: false, notes: [] });
  const execute = async (work: () => Promise<unknown>) => {
    setState({ busy: true, notes: [] });
    const outcome = await work().then(
      (result) => ({ notes: (result as { notes?: string[] } | null)?.notes ?? [] }),
      (error) => ({ notes: [], error: String(error) }),
    );
    await after?.();
    setState({ busy: false, ...outcome });
  };
  const run: Task["run"] = (work) => {
    const task = execute(work);
    extendClickGuard(task);
    return task;
  };
  return { ...state, run };
}

/** The time, kept fresh enough for a countdown or a "5 minutes ago". */
export function useNow(everyMs: number): number {
  const [, setTick] = useState(0);
  useInterval(() => setTick((tick) => tick + 1), everyMs);
  return Date.now();
}

function useInterval(work: () => unknown, everyMs: number | undefined) {
  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => document.hidden || work(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
}
