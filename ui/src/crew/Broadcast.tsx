// Writing to all of a workspace's members at once.

import { signal } from "@preact/signals";
import { Problem, useAction } from "../common/action";
import { workspaces } from "../daemon/pageState";
import { call } from "../daemon/requests";
import "./crew.css";
import { livePanes } from "./panes";

interface Delivery {
  workspace: string;
  pane: string;
  message: string;
  /** Why the pane did not get it. */
  problem?: string;
}

// These outlast a visit to one pane, as to answer its dialog.
const draft = signal("");
const chosen = signal<string | undefined>(undefined);
const deliveries = signal<Delivery[]>([]);

export function Broadcast() {
  const sending = useAction();
  const seated = [...new Set([...workspaces.value, ...livePanes.value.map((each) => each.workspace)])].filter(
    (path) => livePanes.value.some((each) => each.workspace === path),
  );
  // A message that is begun stays with its workspace, even if that has lost its members.
  const workspace =
    (draft.value || seated.includes(chosen.value ?? "") ? chosen.value : undefined) ?? seated[0];
  if (!workspace) return null;
  const choices = [...new Set([...seated, workspace])];

  async function send(): Promise<void> {
    const fields = { workspace: workspace!, message: draft.value };
    const results = await call<{ pane: string; error: Error | null }[]>("BroadcastFromPage", fields);
    deliveries.value = [
      ...deliveries.value.filter(({ problem }) => problem),
      ...results.map(({ pane, error }) => ({ ...fields, pane, problem: error?.message })),
    ];
    draft.value = "";
  }

  return (
    <form
      class="broadcast"
      aria-label="Crew"
      onSubmit={(event) => (event.preventDefault(), sending.run(send))}
    >
      {choices.length > 1 && (
        <select
          aria-label="Workspace"
          value={workspace}
          onChange={(e) => (chosen.value = e.currentTarget.value)}
        >
          {choices.map((path) => (
            <option key={path}>{path}</option>
          ))}
        </select>
      )}
      <input
        aria-label="Message to every member"
        placeholder="Message to every member"
        value={draft.value}
        readOnly={sending.busy}
        onInput={(event) => ((chosen.value = workspace), (draft.value = event.currentTarget.value))}
      />
      <button class="primary" disabled={sending.busy || !draft.value.trim()}>
        Broadcast
      </button>
      <Problem text={sending.problem} />
      <ul role="status">
        {deliveries.value.map((delivery) => (
          <Outcome key={`${delivery.pane} ${delivery.message}`} delivery={delivery} />
        ))}
      </ul>
    </form>
  );
}

function Outcome({ delivery }: { delivery: Delivery }) {
  const { problem, ...fields } = delivery;
  const retrying = useAction();
  const replace = (...by: Delivery[]) =>
    (deliveries.value = deliveries.value.flatMap((each) => (each === delivery ? by : [each])));
  const retry = async () => (await retrying.run(() => call("SendFromPage", fields))) && replace(fields);
  if (!problem) return <li data-state="passed">{fields.pane}: sent</li>;
  return (
    <li data-state="failed">
      <span>
        {fields.pane}: not sent, {retrying.problem || problem} <q>{fields.message}</q>
      </span>
      <button type="button" aria-label={`Retry for ${fields.pane}`} onClick={retry}>
        Retry
      </button>
      <button type="button" class="quiet" onClick={() => replace()}>
        Give up
      </button>
    </li>
  );
}
