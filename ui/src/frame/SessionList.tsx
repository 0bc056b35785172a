import { useState } from "preact/hooks";
import { Icon } from "../common/controls";
import { exitActivity, exitedPanes } from "../crew/panes";
import { ended } from "../daemon/ended";
import { sessions } from "../daemon/pageState";
import { activity } from "../panes/activity";
import { show, view } from "../tab/state";

const FEW = 6;

export function SessionList() {
  const [showAll, setShowAll] = useState(false);
  const listed = [...sessions.value.map(({ name }) => name), ...exitedPanes.value.map(({ pane }) => pane)];
  const past = ended.value.filter(({ name }) => !listed.includes(name));
  const first = past.slice(0, FEW);
  return (
    <div class="entries">
      <button class="entry" aria-current={view.value.kind === "grid"} onClick={() => show({ kind: "grid" })}>
        <Icon name="grid" />
        <b>All sessions</b>
        <span class="count">{sessions.value.length}</span>
      </button>
      {sessions.value.length > 0 && <h2>Live</h2>}
      {sessions.value.map((session) => (
        <Entry key={session.id} name={session.name} {...activity(session)} />
      ))}
      {past.length + exitedPanes.value.length > 0 && <h2>Ended</h2>}
      {exitedPanes.value.map((pane) => (
        <Entry key={pane.pane} name={pane.pane} {...exitActivity(pane)} />
      ))}
      {(showAll ? past : first).map(({ name, reason }) => (
        <Entry key={name} name={name} state="ended" text={reason ?? ""} />
      ))}
      {past.length > first.length && (
        <button class="quiet" onClick={() => setShowAll(!showAll)}>
          {showAll ? "Fewer" : `${past.length - first.length} more`}
        </button>
      )}
    </div>
  );
}

function Entry({ name, state, text }: { name: string; state: string; text: string }) {
  const current = "name" in view.value && view.value.name === name;
  return (
    <button
      class="entry"
      data-state={state}
      aria-current={current}
      onClick={() => show({ kind: "focus", name })}
    >
      <i class="dot" />
      <b>{name}</b>
      <small title={text}>{text}</small>
    </button>
  );
}
