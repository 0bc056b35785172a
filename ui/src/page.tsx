import { render } from "preact";
import { followPageState } from "./daemon/pageState";
import { App } from "./frame/App";
import { callForAttention } from "./frame/attention";
import { listenForShortcuts } from "./frame/shortcuts";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/pane.css";
import "./styles/replay.css";

render(<App />, document.body.appendChild(document.createElement("div")));
listenForShortcuts();
callForAttention();
void followPageState();
