// The panes: all of them in a grid, or one.

import { Message } from "../common/Message";
import { connection, sessions } from "../daemon/pageState";
import { OpeningPane } from "../panes/OpeningPane";
import { Pane } from "../panes/Pane";
import { ReplayPane } from "../replay/ReplayPane";
import { dialog, ended, view } from "../tab/state";

export function Stage() {
  const current = view.value;
  const shown = sessions.value.filter(
    ({ name }) => current.kind === "grid" || (current.kind === "focus" && current.name === name),
  );
  const alone = current.kind !== "grid" || shown.length === 1;
  return (
    <div class={`stage ${alone || !shown.length ? "single" : "grid"}`} data-count={shown.length}>
      {shown.map((session) => (
        <Pane key={session.id} session={session} alone={alone} />
      ))}
      {!shown.length && connection.value !== "connecting" && <Vacancy />}
    </div>
  );
}

function Vacancy() {
  const current = view.value;
  if (current.kind === "opening") return <OpeningPane order={current.order} />;
  if (current.kind !== "grid") {
    const status = [...sessions.value, ...ended.value].find(({ name }) => name === current.name);
    const run = current.kind === "replay" ? current.run : undefined;
    return status ? (
      <ReplayPane key={`${status.name} ${status.started_at}`} status={status} run={run} />
    ) : (
      <Message title={`${current.name} is not live`} />
    );
  }
  return (
    <Message title="No live sessions">
      A terminal appears here as soon as an agent opens one, as with <code>wt run -- uptime</code>.
      <button onClick={() => (dialog.value = "open")}>Open one yourself</button>
    </Message>
  );
}
