// A session's commands, each with its status and duration.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { duration, now, timeOfDay } from "../common/format";
import type { Run } from "../daemon/types";

const SHOWN_CHARACTERS = 300;
const AT_ONCE = 500;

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
  const [most, setMost] = useState(AT_ONCE);
  const hidden = Math.max(0, Math.min(runs.length - most, current ? runs.indexOf(current) : Infinity));
  useLayoutEffect(() => {
    if (following.current) list.current?.scrollTo(0, list.current.scrollHeight);
  }, [runs.length]);
  useLayoutEffect(() => {
    list.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }, [current]);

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
        {hidden > 0 && (
          <li>
            <button class="quiet" onClick={() => setMost(runs.length - hidden + AT_ONCE)}>
              {hidden} earlier
            </button>
          </li>
        )}
        {runs.slice(hidden).map((run) => (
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
  const seconds = run.duration_s ?? (ticking && run.state === "running" ? now.value - run.started_at : 0);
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
