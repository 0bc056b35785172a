// The page's state has a session's latest runs. Earlier ones, of all that had its name, are fetched and kept.

import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../daemon/requests";
import type { Run, Session } from "../daemon/types";
import { show } from "../tab/state";
import { Commands } from "./Commands";

export const fetchRuns = (name: string) => call<Run[]>("ListRuns", { session: name });

export function LiveCommands({ session: { name, runs: latest } }: { session: Session }) {
  const known = useRef(new Map<number, Run>()).current;
  const gaps = useRef(0);
  const [, setFetched] = useState<Run[]>();
  // Numbers are skipped, so only an overlap with the known runs shows that none was missed.
  const oldest = latest[0]?.run;
  if (oldest !== undefined && !known.has(oldest)) gaps.current++;
  for (const run of latest) known.set(run.run, run);
  const runs = [...known.values()].sort((a, b) => a.run - b.run);
  const outdated = runs.findLast(({ run, state }) => state === "running" && run < (oldest ?? Infinity));

  useEffect(() => {
    void fetchRuns(name).then(
      (all) => setFetched((all.forEach((run) => known.set(run.run, run)), all)),
      () => {}, // the latest are still shown
    );
  }, [gaps.current, outdated?.run]);

  return <Commands live runs={runs} onPick={(run) => show({ kind: "replay", name, run: run.run })} />;
}
