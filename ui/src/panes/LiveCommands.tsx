// The page's state has a session's latest runs. Earlier ones are fetched, and kept.

import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../daemon/requests";
import type { Run, Session, Status } from "../daemon/types";
import { Commands } from "./Commands";

const MOST = 500;

export async function fetchRuns({ name, started_at }: Status): Promise<Run[]> {
  const ofThatName = await call<Run[]>("ListRuns", { session: name });
  return ofThatName.filter((run) => run.started_at >= started_at);
}

export function LiveCommands({ session }: { session: Session }) {
  const known = useRef(new Map<number, Run>()).current;
  const [, setFetched] = useState<Run[]>();
  for (const run of session.runs) known.set(run.run, run);

  const before = (session.runs[0]?.run ?? 1) - 1;
  const hasGap = before > 0 && (known.get(before)?.state ?? "running") === "running";
  useEffect(() => {
    if (!hasGap) return;
    void fetchRuns(session).then(
      (runs) => setFetched((runs.forEach((run) => known.set(run.run, run)), runs)),
      () => {}, // the latest are still shown
    );
  }, [hasGap && before]);

  return <Commands runs={[...known.values()].sort((a, b) => a.run - b.run).slice(-MOST)} />;
}
