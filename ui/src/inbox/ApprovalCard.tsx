// A request that policy holds, or one that was approved and did not run.

import { useEffect, useState } from "preact/hooks";
import { Problem, useAction } from "../common/action";
import { sessions } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { Approval, FailedApproval } from "../daemon/types";
import { AlwaysAllow } from "./AlwaysAllow";
import { Card, missedClick } from "./Card";
import { Facts } from "./Facts";
import { type Need, seenFailures } from "./needs";

/** The notes being written, by request. They outlast the closing of the inbox. */
const notes = new Map<string, string>();

/** Enter in the note denies: approving takes a click or a key on its own button. */
export function ApprovalCard({ need, held }: { need: Need; held: Approval }) {
  const deciding = useAction();
  const [done, setDone] = useState(false);
  useRecheck(held);

  async function decide(verb: "Approve" | "ApproveAlways" | "Deny", fields: object = {}): Promise<void> {
    missedClick.value = false;
    if (!done && (await deciding.run(() => call(verb, { id: held.id, ...fields })))) setDone(true);
  }
  return (
    <Card
      need={need}
      label="Request for approval"
      badge={held.effect}
      state={held.effect === "destroy" ? "failed" : "asking"}
      decided={deciding.busy || done}
      onSubmit={(form) => decide("Deny", { note: form.get("note") })}
    >
      {(steady) => (
        <>
          <Facts held={held} />
          <Problem text={deciding.problem} />
          <footer>
            <input
              name="note"
              aria-label="Why not"
              placeholder="Why not (for the agent)"
              autocomplete="off"
              defaultValue={notes.get(held.id)}
              onInput={(event) => notes.set(held.id, event.currentTarget.value)}
            />
            <button aria-disabled={!steady}>Deny</button>
            <AlwaysAllow id={held.id} steady={steady} onGrant={(terms) => decide("ApproveAlways", terms)} />
            <button type="button" class="primary" aria-disabled={!steady} onClick={() => decide("Approve")}>
              Approve
            </button>
          </footer>
        </>
      )}
    </Card>
  );
}

export function FailedCard({ need, held }: { need: Need; held: FailedApproval }) {
  const isStale = held.state === "stale";
  const next = isStale ? "The agent has to ask again" : "It runs if the agent sends it again";
  return (
    <Card need={need} label="Request that did not run" badge={isStale ? "stale" : "did not run"} state="idle">
      {(steady) => (
        <>
          <Facts held={held} />
          <Problem text={`${held.failure}. ${next}.`} />
          <footer>
            <button type="button" aria-disabled={!steady} onClick={() => seenFailures.add(held.id)}>
              Dismiss
            </button>
          </footer>
        </>
      )}
    </Card>
  );
}

/** A command since the request was held may have changed its shell. The daemon looks once that is free. */
function useRecheck({ id, places, held_at }: Approval): void {
  const commandsSince = sessions.value
    .filter(({ name, running, hold }) => !running && !hold && places.some(({ session }) => session === name))
    .flatMap(({ runs }) => runs.slice(-1))
    .filter(({ started_at, duration_s }) => started_at + (duration_s ?? 0) > held_at)
    .map(({ started_at }) => started_at)
    .join();
  useEffect(() => {
    if (commandsSince) call("RecheckApproval", { id }).catch(() => {}); // approving checks it in any case
  }, [commandsSince]);
}
