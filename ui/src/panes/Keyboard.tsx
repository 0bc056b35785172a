// Who holds a session's keyboard, and passing it.

import { Icon, IconButton } from "../common/controls";
import type { Session } from "../daemon/types";
import { perform, handBack, typeInto } from "../tab/state";

const HOLDS = {
  typing: ["You", "It goes back to the agent after 5 s without a key"],
  draft: ["You · half a line", "It stays with you until you finish or clear the line"],
  pinned: ["You · pinned", "It stays with you until you hand it back"],
};

export function KeyboardHolder({ session }: { session: Session }) {
  const [holder, meaning] = session.hold ? HOLDS[session.hold] : ["Agent", "Type to take the keyboard"];
  async function pin(): Promise<void> {
    await perform("TakeKeyboard", { session: session.name });
    typeInto.value = session.name;
  }
  return (
    <>
      <span class="holder" data-holder={session.keyboard} title={meaning} role="status">
        <Icon name="keyboard" />
        {holder}
      </span>
      {session.hold && !session.asks.length && <button onClick={() => handBack(session)}>Hand back</button>}
      {session.hold !== "pinned" && (
        <IconButton icon="pin" label="Take the keyboard and keep it" onClick={pin} />
      )}
    </>
  );
}

export function AskBanner({ session }: { session: Session }) {
  if (!session.asks.length) return null;
  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    void handBack(session, String(new FormData(event.target as HTMLFormElement).get("note")));
  }
  return (
    <form class="ask" onSubmit={onSubmit}>
      <div>
        {session.asks.map(({ at, message }) => (
          <p key={at}>{message}</p>
        ))}
        <small>
          Type in the terminal, then hand back. The agent reads your note, so put no password there.
        </small>
      </div>
      <input
        name="note"
        aria-label="Note for the agent"
        placeholder="Note for the agent"
        maxLength={2000}
        autocomplete="off"
      />
      <button class="primary">Hand back</button>
    </form>
  );
}
