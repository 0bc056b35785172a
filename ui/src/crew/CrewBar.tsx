// Seating members, and writing to all of them.

import { useState } from "preact/hooks";
import type { Member } from "../daemon/types";
import { perform, show } from "../tab/state";
import "./crew.css";
import { panes, rosters } from "./panes";

interface Sent {
  pane: string;
  error: { message: string } | null;
}

export function CrewBar() {
  const [chosen, setChosen] = useState("");
  const roster = rosters.value.find(({ workspace }) => workspace === chosen) ?? rosters.value[0];
  if (!roster?.members.length) return null;
  const { workspace, members } = roster;
  return (
    <section class="crew" aria-label="Crew">
      <div class="seats">
        <h2>Crew</h2>
        {rosters.value.length > 1 && (
          <select aria-label="Workspace" value={workspace} onChange={(e) => setChosen(e.currentTarget.value)}>
            {rosters.value.map((each) => (
              <option key={each.workspace}>{each.workspace}</option>
            ))}
          </select>
        )}
        {members
          .toSorted((a, b) => Number(b.available) - Number(a.available))
          .map((member) => (
            <SeatButton key={member.member} workspace={workspace} {...member} />
          ))}
      </div>
      {panes.value.some((pane) => pane.workspace === workspace) && <Broadcast workspace={workspace} />}
    </section>
  );
}

function SeatButton({ workspace, member, label, accent, available, reason }: Member & { workspace: string }) {
  const seat = async () => (await perform("SeatFromPage", { workspace, member })) && show({ kind: "grid" });
  return (
    <button
      disabled={!available}
      title={reason ?? `Seat ${label}`}
      style={{ "--member": accent }}
      onClick={seat}
    >
      <i />
      {label}
      {reason && <small>{reason}</small>}
    </button>
  );
}

function Broadcast({ workspace }: { workspace: string }) {
  const [message, setMessage] = useState("");
  const [sending, setSending] = useState(false);
  const [results, setResults] = useState<Sent[]>([]);

  async function send(event: Event) {
    event.preventDefault();
    setSending(true);
    const sent = (await perform<Sent[]>("BroadcastFromPage", { workspace, message })) ?? [];
    setSending(false);
    setResults(sent);
    if (sent.some(({ error }) => !error)) setMessage("");
  }

  return (
    <form class="broadcast" onSubmit={send}>
      <input
        aria-label="Message to every pane"
        placeholder="Message to every pane"
        value={message}
        readOnly={sending}
        onInput={(event) => setMessage(event.currentTarget.value)}
      />
      <button class="primary" disabled={sending || !message.trim()}>
        Broadcast
      </button>
      <p role="status">
        {results.map(({ pane, error }) => (
          <span key={pane} data-state={error ? "failed" : "passed"}>
            {error ? `${pane}: not sent, ${error.message}` : `${pane}: sent`}
          </span>
        ))}
      </p>
    </form>
  );
}
