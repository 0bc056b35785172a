// The script of the file that `wt export --format html` writes.

import { render } from "preact";
import { embedded } from "./common/embedded";
import { ThemeButton } from "./common/theme";
import type { Run } from "./daemon/types";
import { Recording } from "./replay/recording";
import { type About, Replay } from "./replay/Replay";
import "./styles/base.css";
import "./styles/pane.css";
import "./styles/replay.css";

const { status, runs } = embedded<{ status: About; runs: Run[] }>("about");
const recording = new Recording(document.getElementById("cast")?.textContent ?? "", runs);
render(
  <main class="exported">
    <Replay about={status} recording={recording}>
      <ThemeButton />
    </Replay>
  </main>,
  document.body.appendChild(document.createElement("div")),
);
