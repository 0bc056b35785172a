// Fetches the recording of all the sessions that have had a name.

import { useEffect, useState } from "preact/hooks";
import { useAction } from "../common/action";
import { IconButton } from "../common/controls";
import { Message } from "../common/Message";
import { exportSession } from "../daemon/exports";
import { Stream } from "../daemon/stream";
import type { Run, Status } from "../daemon/types";
import { fetchRuns } from "../panes/LiveCommands";
import { show } from "../tab/state";
import { Recording } from "./recording";
import { Replay } from "./Replay";

const MOST_MB = 64;
const PARTIAL = `The page holds ${MOST_MB} MB at a time, from the start of a session. \`wt export --format cast\` writes all of it.`;

interface Loaded {
  recording: Recording;
  opening?: Run;
  caveat?: string;
  onMissing?: (run: Run) => void;
}

export function ReplayPane({ status, run }: { status: Status; run?: number }) {
  const { name } = status;
  const exporting = useAction();
  const [loaded, setLoaded] = useState<Loaded | Error>();
  /** With `since`, the sessions that had ended by then are left out, to make room for a later one. */
  const [wanted, setWanted] = useState<{ run?: number; since?: number }>({ run });
  useEffect(() => {
    const loading = new AbortController();
    const reach = ({ run, started_at }: Run) => setWanted({ run, since: started_at });
    let current = true;
    setLoaded(undefined);
    void load(name, wanted.since, loading).then(
      ({ recording, isCut }) => {
        if (!current) return;
        const opening = recording.runs.find(({ run }) => run === wanted.run);
        if (isCut && opening && !wanted.since && !recording.chapterOf(opening)) reach(opening);
        else
          setLoaded({
            recording,
            opening,
            ...((isCut || wanted.since) && { caveat: PARTIAL, onMissing: reach }),
          });
      },
      (error: Error) => current && setLoaded(error),
    );
    return () => ((current = false), loading.abort());
  }, [wanted]);

  const isLive = status.state !== "ended";
  const back = isLive ? (
    <button onClick={() => show({ kind: "focus", name })}>Back to live</button>
  ) : (
    <IconButton icon="grid" label="Back to the grid" onClick={() => show({ kind: "grid" })} />
  );
  if (!loaded) return <Message title="Loading the recording…" />;
  if (loaded instanceof Error) {
    return (
      <Message title={`${name} ${isLive ? "cannot be replayed" : "has ended"}`}>{loaded.message}</Message>
    );
  }
  return (
    <Replay about={status} problem={exporting.problem} {...loaded}>
      <IconButton icon="download" label="Export" onClick={() => exporting.run(() => exportSession(name))} />
      {back}
    </Replay>
  );
}

async function load(name: string, since: number | undefined, loading: AbortController) {
  const decoder = new TextDecoder();
  let cast = "";
  const stream = new Stream("ExportCast", { session: name, since }, (data, done) => {
    cast += decoder.decode(data, { stream: true });
    if (cast.length > MOST_MB * 1e6) loading.abort();
    else done();
  });
  await stream.run(loading.signal);
  // Only now, so that a live session's list has every run that the cast has.
  return { recording: new Recording(cast, await fetchRuns(name)), isCut: loading.signal.aborted };
}
