// The script of the file that `wt export --format html` writes.

import { render } from "preact";
import { embedded } from "./common/embedded";
import { ThemeButton } from "./common/theme";
import type { Run } from "./daemon/types";
import { type Entry, Incident } from "./replay/Incident";
import { Recording } from "./replay/recording";
import { type About, Replay } from "./replay/Replay";
import "./styles/base.css";
import "./styles/pane.css";
import "./styles/replay.css";
import "./styles/incident.css";

interface Exported {
  sessions: { status: About; runs: Run[] }[];
  /** Only an export of all sessions has one. */
  timeline: Entry[] | null;
  masking: string;
}

const { sessions, timeline, masking } = embedded<Exported>("about");
const casts = document.querySelectorAll("script.cast");
const replays = sessions.map(({ status, runs }, index) => ({
  about: status,
  load: () => new Recording(casts[index]?.textContent ?? "", runs),
}));
render(
  timeline ? (
    <Incident entries={timeline} replays={replays} masking={masking} />
  ) : (
    <main class="exported">
      <Replay about={replays[0]!.about} recording={replays[0]!.load()}>
        <ThemeButton />
      </Replay>
    </main>
  ),
  document.body.appendChild(document.createElement("div")),
);
