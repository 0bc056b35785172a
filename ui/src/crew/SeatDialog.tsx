// Seating a member of the roster.

import { useState } from "preact/hooks";
import { Dialog } from "../common/Dialog";
import { workspaces } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { CrewPane } from "../daemon/types";
import { closeDialog, show, typeInto } from "../tab/state";
import "./crew.css";
import { rosters } from "./panes";

export function SeatDialog() {
  const [chosen, setWorkspace] = useState(workspaces.value[0]);
  const workspace = chosen ?? workspaces.value[0]; // it may have opened before the page was connected
  const members = rosters.value.find((each) => each.workspace === workspace)?.members ?? [];

  async function seat(form: FormData): Promise<void> {
    const { pane } = await call<CrewPane>("SeatFromPage", {
      workspace,
      member: form.get("member"),
      worktree: form.has("worktree"),
    });
    show({ kind: "grid" });
    typeInto.value = pane;
  }
  return (
    <Dialog title="Seat a coding agent" onSubmit={seat} onClose={closeDialog}>
      <label>
        Workspace
        <select value={workspace} onChange={(event) => setWorkspace(event.currentTarget.value)}>
          {workspaces.value.map((path) => (
            <option key={path}>{path}</option>
          ))}
        </select>
      </label>
      <label class="choice">
        <input type="checkbox" name="worktree" />
        Give it a worktree and a branch of its own
      </label>
      <div class="seats">
        {members
          .toSorted((a, b) => Number(b.available) - Number(a.available))
          .map(({ member, label, accent, available, reason }) => (
            <button
              key={member}
              name="member"
              value={member}
              disabled={!available}
              style={{ "--member": accent }}
            >
              <i />
              {label}
              {reason && <small>{reason}</small>}
            </button>
          ))}
      </div>
    </Dialog>
  );
}
