// The cards on which a person decides requests. A click must decide only the one that they were looking at.

import { useRef } from "preact/hooks";
import type { Approval } from "../daemon/types";
import { perform, showProblem } from "../tab/state";
import { AlwaysAllow } from "./AlwaysAllow";
import "./approvals.css";
import { Facts } from "./Facts";
import { approvals, visible } from "./held";
import { useSlots } from "./useSlots";
import { useSteadyClick } from "./useSteadyClick";

const MISSED = "Nothing was decided: the requests had just changed. Read the one you mean, and click again.";

export function Approvals() {
  const list = useRef<HTMLDivElement>(null);
  const slots = useSlots(list, approvals.value);
  if (!slots.length) return null;
  return (
    <div class="approvals" ref={list}>
      {slots.map(({ held, gap }) =>
        gap ? (
          <p key={held.id} class="gap" style={{ height: `${gap.height}px` }}>
            No longer waiting
          </p>
        ) : (
          <Card key={held.id} held={held} />
        ),
      )}
    </div>
  );
}

/** One request. Enter in the note denies: approving takes a click or a key on its own button. */
function Card({ held }: { held: Approval }) {
  const card = useRef<HTMLFormElement>(null);
  const sent = useRef(false);
  const { steady, ...guards } = useSteadyClick(card, () => sent.current || showProblem(MISSED));

  async function decide(verb: "Approve" | "ApproveAlways" | "Deny", fields: object = {}): Promise<void> {
    if (sent.current) return;
    sent.current = true;
    showProblem("");
    sent.current = (await perform(verb, { id: held.id, ...fields })) !== undefined;
  }
  function deny(event: SubmitEvent): void {
    event.preventDefault();
    void decide("Deny", { note: new FormData(event.target as HTMLFormElement).get("note") });
  }
  return (
    <form class="approval" aria-label="Request for approval" ref={card} onSubmit={deny} {...guards}>
      <p>
        <strong>Approve? {visible(held.reason)}</strong>
        <small>
          effect: <b>{held.effect}</b> · from {visible(held.caller)}
        </small>
      </p>
      <pre>{visible(held.text)}</pre>
      <Facts held={held} />
      <input name="note" aria-label="Why not" placeholder="Why not (for the agent)" autocomplete="off" />
      <button aria-disabled={!steady}>Deny</button>
      <button type="button" class="primary" aria-disabled={!steady} onClick={() => decide("Approve")}>
        Approve
      </button>
      <AlwaysAllow id={held.id} steady={steady} onGrant={(terms) => decide("ApproveAlways", terms)} />
    </form>
  );
}
