import { useState } from "preact/hooks";
import { Icon } from "../common/controls";
import { sessions } from "../daemon/pageState";
import { activity } from "../panes/activity";
import { ended, show, view } from "../tab/state";

const FEW = 6;

export function SessionList() {
  const [showAll, setShowAll] = useState(false);
  const past = ended.value.filter(({ name }) => !sessions.value.some((live) => live.name === name));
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
      {past.length > 0 && <h2>Ended</h2>}
      {past.slice(0, showAll ? undefined : FEW).map(({ name, reason }) => (
        <Entry key={name} name={name} state="ended" text={reason ?? ""} />
      ))}
      {past.length > FEW && (
        <button class="quiet" onClick={() => setShowAll(!showAll)}>
          {showAll ? "Fewer" : `${past.length - FEW} more`}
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
      <small>{text}</small>
    </button>
  );
}
