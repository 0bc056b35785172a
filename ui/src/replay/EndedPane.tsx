// Fetches an ended session's recording.

import { useEffect, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { Message } from "../common/Message";
import { Stream } from "../daemon/stream";
import type { Status } from "../daemon/types";
import { fetchRuns } from "../panes/LiveCommands";
import { show } from "../tab/state";
import { Recording } from "./recording";
import { Replay } from "./Replay";

const MOST_MB = 64;
const CUT_SHORT = `Only the first ${MOST_MB} MB are here. \`wt export --format cast\` writes all of it.`;

interface Loaded {
  recording: Recording;
  caveat?: string;
}

export function EndedPane({ status }: { status: Status }) {
  const [loaded, setLoaded] = useState<Loaded | Error>();
  useEffect(() => {
    const loading = new AbortController();
    void load(status, loading).then(setLoaded, setLoaded);
    return () => loading.abort();
  }, []);

  if (!loaded) return <Message title="Loading the recording…" />;
  if (loaded instanceof Error) return <Message title={`${status.name} has ended`}>{loaded.message}</Message>;
  return (
    <Replay about={status} {...loaded}>
      <IconButton icon="grid" label="Back to the grid" onClick={() => show({ kind: "grid" })} />
    </Replay>
  );
}

async function load(status: Status, loading: AbortController): Promise<Loaded> {
  const decoder = new TextDecoder();
  let cast = "";
  const stream = new Stream("ExportCast", { session: status.name }, (data, done) => {
    cast += decoder.decode(data, { stream: true });
    if (cast.length > MOST_MB * 1e6) loading.abort();
    else done();
  });
  const [runs] = await Promise.all([fetchRuns(status), stream.run(loading.signal)]);
  return {
    recording: new Recording(cast, runs, status.started_at),
    caveat: loading.signal.aborted ? CUT_SHORT : undefined,
  };
}
