// The standing permissions that a person has given, and taking them back.

import { computed } from "@preact/signals";
import { Problem, useAction } from "../common/action";
import { Dialog } from "../common/Dialog";
import { now } from "../common/format";
import { visible } from "../common/visible";
import { part } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { Grant } from "../daemon/types";
import { closeDialog } from "../tab/state";

const all = part("grants");
/** No message tells of a grant's expiry. Joined, the ids change only when the list does. */
const inForce = computed(() =>
  all.value.flatMap((each) => (each.expires_at > now.value ? [each.id] : [])).join(),
);
export const grants = computed(() => all.value.filter(({ id }) => inForce.value.includes(id)));

export function GrantsDialog() {
  const revoking = useAction();
  return (
    <Dialog title="Grants" onClose={closeDialog}>
      <p>{grants.value.length ? "Agents may run these without asking." : "No grant is in force."}</p>
      {grants.value.map((grant) => (
        <div class="grant" key={grant.id}>
          <GrantTerms grant={grant} />
          <button
            type="button"
            onClick={(event) => event.detail < 2 && revoking.run(() => call("Revoke", { id: grant.id }))}
          >
            Revoke
          </button>
        </div>
      ))}
      <Problem text={revoking.problem} />
    </Dialog>
  );
}

export function GrantTerms({ grant }: { grant: Grant }) {
  return (
    <dl class="facts">
      <dt>allow</dt>
      {grant.rules.map((rule) => (
        <dd>
          <code>{visible(rule)}</code>
        </dd>
      ))}
      <dt>in</dt>
      <dd>{visible(grant.where)}</dd>
      <dt>until</dt>
      <dd>{new Date(grant.expires_at * 1000).toLocaleString([], { hourCycle: "h23" })}</dd>
    </dl>
  );
}
