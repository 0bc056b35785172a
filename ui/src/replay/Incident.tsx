// The timeline of an export of all sessions. Each command opens its session's replay.

import { useState } from "preact/hooks";
import { timeOfDay } from "../common/format";
import { ThemeButton } from "../common/theme";
import type { Run } from "../daemon/types";
import type { Recording } from "./recording";
import { type About, Replay } from "./Replay";

export interface Entry {
  at: number;
  session: string;
  place: string;
  by: string;
  status: string;
  text: string;
  remark: string;
  run: number | null;
  output: string;
}

interface IncidentProps {
  entries: Entry[];
  replays: { about: About; load: () => Recording }[];
  /** What the reader should know of credentials in it. */
  masking: string;
}

const OPEN_LINES = 12;
const GOOD = /^(exit 0|approved|granted)$/;
const BAD = /^(exit|denied|refused|lost|killed|failed|output lost|disconnected)/;

export function Incident({ entries, replays, masking }: IncidentProps) {
  const [playing, play] = useState<{ about: About; recording: Recording; opening?: Run }>();

  function replayOf({ session, run }: Entry): (() => void) | undefined {
    const found = run === null ? undefined : replays.find(({ about }) => about.name === session);
    if (!found) return;
    return () => {
      const recording = found.load();
      play({ about: found.about, recording, opening: recording.runs.find((each) => each.run === run) });
    };
  }

  return (
    <>
      <main class="incident" inert={Boolean(playing)}>
        <header>
          <h1>Terminal record</h1>
          <ThemeButton />
        </header>
        <p>
          {summary(entries)} {masking}
        </p>
        {entries.map((entry, index) => (
          <>
            {day(entry) !== (index && day(entries[index - 1]!)) && <h2>{day(entry)}</h2>}
            <Row entry={entry} onReplay={replayOf(entry)} />
          </>
        ))}
      </main>
      {playing && (
        <div class="exported over">
          <Replay {...playing}>
            <button onClick={() => play(undefined)}>Back to the timeline</button>
          </Replay>
        </div>
      )}
    </>
  );
}

function Row({ entry, onReplay }: { entry: Entry; onReplay?: () => void }) {
  const { at, session, place, by, status, text, remark, run, output } = entry;
  const lines = output.trimEnd().split("\n").length;
  return (
    <article data-tone={GOOD.test(status) ? "good" : BAD.test(status) ? "bad" : undefined}>
      <header>
        <time>{timeOfDay(at)}</time>
        <strong>{status}</strong>
        <span>{[`${session} on ${place}`, by && `by ${by}`].filter(Boolean).join(" · ")}</span>
        {onReplay && (
          <button class="quiet" onClick={onReplay}>
            Replay
          </button>
        )}
      </header>
      {text && <pre>{run === null ? text : `$ ${text}`}</pre>}
      {remark && <small>{remark}</small>}
      {output && (
        <details open={lines <= OPEN_LINES}>
          <summary>{lines === 1 ? "1 line of output" : `${lines} lines of output`}</summary>
          <pre>{output}</pre>
        </details>
      )}
    </article>
  );
}

function day({ at }: Entry): string {
  return new Date(at * 1000).toLocaleDateString([], { dateStyle: "full" });
}

function summary(entries: Entry[]): string {
  if (!entries.length) return "Nothing happened in that time.";
  const places = [...new Set(entries.map(({ place }) => place))].join(", ");
  return `On ${places}. Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;
}
