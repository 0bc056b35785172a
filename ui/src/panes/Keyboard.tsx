// Who holds a session's keyboard, and passing it.

import { Icon, IconButton } from "../common/controls";
import type { Session } from "../daemon/types";
import { perform, handBack, typeInto } from "../tab/state";

const HOLDS = {
  typing: ["You", "It goes back to the agent after 5 s without a key"],
  draft: ["You · half a line", "It stays with you until you enter or clear the line"],
  pinned: ["You · pinned", "It stays with you until you hand it back"],
  pinnedDraft: [
    "You · pinned · half a line",
    "It stays with you until you unpin it, and enter or clear the line",
  ],
};

/** A half line outlasts a hand-back, so no button offers one while it stands. */
export function KeyboardHolder({ session }: { session: Session }) {
  const pinned = session.hold === "pinned";
  const hold = session.half_line ? (pinned ? "pinnedDraft" : "draft") : session.hold;
  const [holder, meaning] = hold ? HOLDS[hold] : ["Agent", "Type to take the keyboard"];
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
      {hold && hold !== "draft" && !session.asks.length && (
        <button onClick={() => handBack(session)}>{session.half_line ? "Unpin" : "Hand back"}</button>
      )}
      {!pinned && <IconButton icon="pin" label="Take the keyboard and keep it" onClick={pin} />}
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
          Type in the terminal, enter or clear your line, then hand back. The agent reads your note, so put no
          password there.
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
