import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { CHORDS } from "../common/chords";
import { sessions, workspaces } from "../daemon/pageState";
import type { Session } from "../daemon/types";
import { perform, dialog, show } from "../tab/state";

export function Dialogs() {
  const wanted = dialog.value;
  if (wanted === "open") return <OpenDialog />;
  if (wanted === "keys") return <KeysDialog />;
  return wanted && <StopDialog session={wanted.stop} />;
}

function OpenDialog() {
  function open(form: FormData): void {
    const field = (name: string) => String(form.get(name) ?? "");
    show({
      kind: "opening",
      order: { workspace: field("workspace"), session: field("name") || null, like: field("like") || null },
    });
  }
  return (
    <Dialog title="New session" action="Open" onSubmit={open}>
      <label>
        Name
        <input name="name" placeholder="Chosen for you" autocomplete="off" spellcheck={false} />
      </label>
      <label>
        Workspace
        <select name="workspace">
          {workspaces.value.map(({ path }) => (
            <option key={path}>{path}</option>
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
              <option key={name} value={name}>{`${target} (like ${name})`}</option>
            ))}
        </select>
      </label>
    </Dialog>
  );
}

function StopDialog({ session }: { session: Session }) {
  const stop = () =>
    sessions.value.some(({ id }) => id === session.id) &&
    void perform("StopSession", { session: session.name });
  return (
    <Dialog title={`End ${session.name}?`} action="End it" danger onSubmit={stop}>
      <p>This ends the session and everything that it started.</p>
    </Dialog>
  );
}

function KeysDialog() {
  return (
    <Dialog title="Keyboard shortcuts">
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

interface DialogProps {
  title: string;
  action?: string;
  danger?: boolean;
  onSubmit?: (form: FormData) => void;
  children: ComponentChildren;
}

function Dialog({ title, action, danger, onSubmit, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  return (
    <dialog ref={element} aria-label={title} onClose={() => (dialog.value = null)}>
      <form method="dialog" onSubmit={(event) => onSubmit?.(new FormData(event.currentTarget))}>
        <h2>{title}</h2>
        {children}
        <footer>
          <button type="button" onClick={() => element.current?.close()}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && <button class={danger ? "danger" : "primary"}>{action}</button>}
        </footer>
      </form>
    </dialog>
  );
}
