// The panes: all of them in a grid, or one.

import { useLayoutEffect } from "preact/hooks";
import { Message } from "../common/Message";
import { allPanes, exitedPanes } from "../crew/panes";
import { ended } from "../daemon/ended";
import { connection, sessions } from "../daemon/pageState";
import { DiffPane } from "../panes/DiffPane";
import { ExitedPane } from "../panes/ExitedPane";
import { OpeningPane } from "../panes/OpeningPane";
import { Pane } from "../panes/Pane";
import { ReplayPane } from "../replay/ReplayPane";
import { dialog, typeInto, view } from "../tab/state";

export function Stage() {
  const current = view.value;
  const isShown = (name: string) =>
    current.kind === "grid" || (current.kind === "focus" && current.name === name);
  const live = sessions.value.filter(({ name }) => isShown(name));
  const exited = exitedPanes.value.filter(({ pane }) => isShown(pane));
  const count = live.length + exited.length;
  const hasLoaded = connection.value !== "connecting";

  // A session that appears by itself never takes the focus: the keys were not meant for it.
  useLayoutEffect(() => {
    if (hasLoaded && current.kind === "grid" && count === 1) typeInto.value ??= live[0]?.name;
  }, [hasLoaded, current]);

  return (
    <div class={`stage ${count > 1 ? "grid" : "single"}`} data-count={count}>
      {live.map((session) => (
        <Pane key={session.id} session={session} alone={count === 1} />
      ))}
      {exited.map((pane) => (
        <ExitedPane key={pane.pane} pane={pane} />
      ))}
      {!count && hasLoaded && <Vacancy />}
    </div>
  );
}

function Vacancy() {
  const current = view.value;
  if (current.kind === "opening") return <OpeningPane order={current.order} />;
  if (current.kind === "diff") {
    const pane = allPanes.value.find((each) => each.pane === current.name);
    return pane ? (
      <DiffPane key={pane.pane} pane={pane} />
    ) : (
      <Message title={`${current.name} is not seated`} />
    );
  }
  if (current.kind !== "grid") {
    const status = [...sessions.value, ...ended.value].find(({ name }) => name === current.name);
    const run = current.kind === "replay" ? current.run : undefined;
    return status ? (
      <ReplayPane key={`${status.name} ${status.started_at} ${run}`} status={status} run={run} />
    ) : (
      <Message title={`${current.name} is not live`} />
    );
  }
  return (
    <Message title="No live sessions">
      A terminal appears here as soon as an agent opens one, as with <code>wt run -- uptime</code>.
      <button onClick={() => (dialog.value = { kind: "open" })}>Open one yourself</button>
    </Message>
  );
}
