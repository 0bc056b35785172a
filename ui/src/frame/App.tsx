import { useSignal, useSignalEffect } from "@preact/signals";
import { Icon, IconButton } from "../common/controls";
import { Message } from "../common/Message";
import { ThemeButton } from "../common/theme";
import { Broadcast } from "../crew/Broadcast";
import { connection, refusal, sessions } from "../daemon/pageState";
import { grants } from "../inbox/Grants";
import { Inbox, InboxButton } from "../inbox/Inbox";
import { dialog, view } from "../tab/state";
import { allowNotifications, permission } from "./attention";
import { Dialogs } from "./Dialogs";
import { SessionList } from "./SessionList";
import { Stage } from "./Stage";

export function App() {
  if (connection.value === "locked") {
    return (
      <Message title="This tab has no key">
        Run <code>wt ui</code> and open the address that it prints. A key lasts until the daemon is stopped.
      </Message>
    );
  }
  return (
    <div class="app">
      <Rail />
      <main class="main">
        {connection.value === "lost" && (
          <p class="notice offline" role="status">
            <span>
              <strong>Reconnecting…</strong>{" "}
              {refusal.value || (
                <>
                  What you see may be old. If the daemon was stopped, run <code>wt ui</code> again.
                </>
              )}
            </span>
          </p>
        )}
        {view.value.kind === "grid" && <Broadcast />}
        <Stage />
      </main>
      <Inbox />
      <Dialogs />
    </div>
  );
}

/** On a narrow screen it is a bar, and its list opens from a button. */
function Rail() {
  const isOpen = useSignal(false);
  useSignalEffect(() => void (view.value, dialog.value, (isOpen.value = false)));
  return (
    <nav class="rail" aria-label="Sessions" data-open={isOpen.value}>
      <h1 class="brand">
        <Icon name="logo" />
        <span>ttyhelm</span>
      </h1>
      <button class="entry menu" aria-expanded={isOpen.value} onClick={() => (isOpen.value = !isOpen.value)}>
        <Icon name="menu" />
        <b>Sessions</b>
        <span class="count">{sessions.value.length}</span>
      </button>
      <div class="needs-place" onClick={() => (isOpen.value = false)}>
        <InboxButton />
      </div>
      <div class="drawer">
        <SessionList />
        <Tools />
      </div>
    </nav>
  );
}

function Tools() {
  return (
    <div class="tools">
      {grants.value.length > 0 && (
        <button class="entry" onClick={() => (dialog.value = { kind: "grants" })}>
          <Icon name="key" />
          <b>Grants</b>
          <span class="count">{grants.value.length}</span>
        </button>
      )}
      <button class="entry" onClick={() => (dialog.value = { kind: "seat" })}>
        <Icon name="crew" />
        <b>Seat an agent</b>
      </button>
      <button class="entry" onClick={() => (dialog.value = { kind: "export" })}>
        <Icon name="download" />
        <b>Export a record</b>
      </button>
      <button class="primary" onClick={() => (dialog.value = { kind: "open" })}>
        <Icon name="plus" />
        New session
      </button>
      <span class="link" data-state={connection.value} role="status">
        {{ connecting: "Connecting", live: "Live", lost: "Offline", locked: "" }[connection.value]}
      </span>
      {permission.value === "default" && (
        <IconButton icon="bell" label="Allow notifications" onClick={allowNotifications} />
      )}
      <IconButton
        icon="keyboard"
        label="Keyboard shortcuts"
        onClick={() => (dialog.value = { kind: "keys" })}
      />
      <ThemeButton />
    </div>
  );
}
