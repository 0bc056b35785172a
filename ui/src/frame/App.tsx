import { Approvals } from "../approvals/Approvals";
import { Icon, IconButton } from "../common/controls";
import { Message } from "../common/Message";
import { ThemeButton } from "../common/theme";
import { CrewBar } from "../crew/CrewBar";
import { connection, refusal } from "../daemon/pageState";
import { dialog, problem, show, view } from "../tab/state";
import { allowNotifications, permission, summonses } from "./attention";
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
      <nav class="rail" aria-label="Sessions">
        <h1 class="brand">
          <Icon name="logo" />
          ttyhelm
        </h1>
        <SessionList />
        <Tools />
      </nav>
      <main class="main">
        {view.value.kind === "grid" && <CrewBar />}
        <Bars />
        <Stage />
      </main>
      <Dialogs />
      <div class="problem" role="alert">
        {problem.value}
      </div>
    </div>
  );
}

/** Above the panes, in every view: the place for what concerns more than one session. */
function Bars() {
  const focused = view.value.kind === "focus" && view.value.name;
  return (
    <div class="bars" aria-live="polite">
      {connection.value === "lost" && (
        <p class="bar lost">
          <strong>Reconnecting…</strong>
          <span>
            {refusal.value || "What you see may be old. If the daemon was stopped, run `wt ui` again."}
          </span>
        </p>
      )}
      <Approvals />
      {summonses.value
        .filter(({ session, hasOwnBar }) => session !== focused && !hasOwnBar)
        .map(({ key, session, message }) => (
          <p class="bar" key={key}>
            <strong>{session} needs you</strong>
            <span>{message}</span>
            <button onClick={() => show({ kind: "focus", name: session })}>Show</button>
          </p>
        ))}
    </div>
  );
}

function Tools() {
  return (
    <div class="tools">
      <button class="primary" aria-label="New session" onClick={() => (dialog.value = "open")}>
        <Icon name="plus" />
        <span>New session</span>
      </button>
      <span class="link" data-state={connection.value} role="status">
        {{ connecting: "Connecting", live: "Live", lost: "Offline", locked: "" }[connection.value]}
      </span>
      {permission.value === "default" && (
        <IconButton icon="bell" label="Allow notifications" onClick={allowNotifications} />
      )}
      <IconButton icon="keyboard" label="Keyboard shortcuts" onClick={() => (dialog.value = "keys")} />
      <ThemeButton />
    </div>
  );
}
