// A session's commands, each with its status and duration.

import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { duration, timeOfDay } from "../common/format";
import type { Run } from "../daemon/types";

const SHOWN_CHARACTERS = 300;

const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

interface CommandsProps {
  runs: Run[];
  current?: Run;
  live?: boolean;
  onPick: (run: Run) => void;
  canPick?: (run: Run) => boolean;
}

export function Commands({ runs, current, live, onPick, canPick = () => true }: CommandsProps) {
  const list = useRef<HTMLOListElement>(null);
  const following = useRef(live);
  useLayoutEffect(() => {
    if (following.current) list.current?.scrollTo(0, list.current.scrollHeight);
  }, [runs.length]);

  function onScroll(): void {
    const { scrollHeight, scrollTop, clientHeight } = list.current!;
    following.current = scrollHeight - scrollTop - clientHeight < 8;
  }

  return (
    <aside class="commands" aria-label="Commands">
      <h3>
        Commands <span class="count">{runs.length}</span>
      </h3>
      {!runs.length && <p>None yet.</p>}
      <ol ref={list} onScroll={onScroll}>
        {runs.map((run) => (
          <li key={run.run} aria-current={run === current}>
            <button
              class="command"
              disabled={!canPick(run)}
              title={canPick(run) ? undefined : "Its output is not in the recording"}
              onClick={() => onPick(run)}
            >
              <Command run={run} ticking={live} />
            </button>
          </li>
        ))}
      </ol>
    </aside>
  );
}

function Command({ run, ticking }: { run: Run; ticking?: boolean }) {
  const outcome = run.state === "done" ? (run.exit_code === 0 ? "passed" : "failed") : run.state;
  const seconds =
    run.duration_s ?? (ticking && run.state === "running" ? now.value / 1000 - run.started_at : 0);
  const command = run.command.slice(0, SHOWN_CHARACTERS);
  return (
    <>
      <code title={command}>{command}</code>
      <span class="outcome" data-state={outcome} title={run.reason ?? undefined}>
        {run.state === "done" ? `exit ${run.exit_code}` : run.state}
      </span>
      <span>
        {seconds > 0 && duration(seconds)}
        {run.kind === "by_hand" && <b class="by-hand">by hand</b>}
      </span>
      <time title={`Run by ${run.caller === "agent" ? "an agent" : "a human"}`}>
        {timeOfDay(run.started_at)}
      </time>
    </>
  );
}
