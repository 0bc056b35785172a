import { useState } from "preact/hooks";
import { Problem } from "../common/action";
import { CHORDS } from "../common/chords";
import { Dialog } from "../common/Dialog";
import { dismiss, paneOf } from "../crew/panes";
import { SeatDialog } from "../crew/SeatDialog";
import { sessions, workspaces } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { Session } from "../daemon/types";
import { GrantsDialog } from "../inbox/Grants";
import { ExportDialog } from "../replay/ExportDialog";
import { closeDialog, dialog, type Order, show, view } from "../tab/state";

export function Dialogs() {
  const wanted = dialog.value;
  switch (wanted?.kind) {
    case "open":
      return <OpenDialog {...wanted} />;
    case "stop":
      return <StopDialog session={wanted.session} />;
    case "seat":
      return <SeatDialog />;
    case "grants":
      return <GrantsDialog />;
    case "export":
      return <ExportDialog />;
    case "keys":
      return <KeysDialog />;
    default:
      return null;
  }
}

/** If the session cannot be opened, this comes back with the `order` and its `problem`. */
function OpenDialog({ order, problem }: { order?: Order; problem?: string }) {
  const [choices] = useState(workspaces.value); // they must not change under the person
  async function open(form: FormData): Promise<void> {
    const field = (name: string) => String(form.get(name) ?? "");
    closeDialog();
    show({
      kind: "opening",
      order: { workspace: field("workspace"), session: field("name") || null, like: field("like") || null },
    });
  }
  return (
    <Dialog title="New session" action="Open" onSubmit={open} onClose={closeDialog}>
      <label>
        Name
        <input
          name="name"
          defaultValue={order?.session ?? ""}
          placeholder="Chosen for you"
          autocomplete="off"
          spellcheck={false}
        />
      </label>
      <label>
        Workspace
        <select name="workspace">
          {(choices.length ? choices : workspaces.value).map((path) => (
            <option key={path} selected={path === order?.workspace}>
              {path}
            </option>
          ))}
        </select>
      </label>
      <label>
        Target
        <select name="like">
          <option value="">A shell on this machine</option>
          {sessions.value
            .filter(({ target }) => target !== "local")
            .map(({ name, target }) => (
              <option
                key={name}
                value={name}
                selected={name === order?.like}
              >{`${target} (like ${name})`}</option>
            ))}
        </select>
      </label>
      <Problem text={problem} />
    </Dialog>
  );
}

function StopDialog({ session: { id, name } }: { session: Session }) {
  const [member] = useState(paneOf(name));
  async function stop(): Promise<void> {
    if (!sessions.value.some((each) => each.id === id)) throw new Error(`${name} has ended already`);
    if (!member) return void (await call("StopSession", { session: name }));
    await dismiss(member);
    if (view.value.kind !== "grid") show({ kind: "grid" }); // it leaves no recording to show
  }
  const verb = member ? "Dismiss" : "End";
  return (
    <Dialog title={`${verb} ${name}?`} action={`${verb} it`} danger onSubmit={stop} onClose={closeDialog}>
      <p>This ends the {member ? "coding agent" : "session"} and everything that it started.</p>
      {member?.branch && (
        <p>Its worktree and its branch {member.branch} are kept if they hold unmerged work.</p>
      )}
    </Dialog>
  );
}

function KeysDialog() {
  return (
    <Dialog title="Keyboard shortcuts" onClose={closeDialog}>
      <dl class="keys">
        <dt>Go into the terminal that Tab has reached</dt>
        <dd>
          <kbd>Enter</kbd>
        </dd>
        {Object.values(CHORDS).map(([key, meaning]) => [
          <dt>{meaning}</dt>,
          <dd>
            <kbd>Ctrl</kbd> <kbd>Shift</kbd> <kbd>{key.replace("Arrow", "")}</kbd>
          </dd>,
        ])}
        <dt>Scroll back</dt>
        <dd>
          <kbd>Shift</kbd> <kbd>PageUp</kbd>
        </dd>
      </dl>
    </Dialog>
  );
}
