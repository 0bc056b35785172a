// Who holds a session's keyboard, passing it, and the keys that a phone lacks.

import { Icon, IconButton } from "../common/controls";
import type { Session } from "../daemon/types";
import type { Display } from "../terminal/display";

const HOLDS = {
  typing: ["You", "It goes back to the agent after 5 s without a key"],
  draft: ["You · half a line", "It stays with you until you enter or clear the line"],
  pinned: ["You · pinned", "It stays with you until you hand it back"],
  pinnedDraft: [
    "You · pinned · half a line",
    "It stays with you until you unpin it, and enter or clear the line",
  ],
};

/** A half line outlasts a hand-back, so no button offers one while it stands. An ask's card has its own. */
export function KeyboardHolder({ session, send }: { session: Session; send: (verb: string) => void }) {
  const pinned = session.hold === "pinned";
  const hold = session.half_line ? (pinned ? "pinnedDraft" : "draft") : session.hold;
  const nobody = session.agent_driven ? "Agent" : "Free";
  const [holder, meaning] = hold ? HOLDS[hold] : [nobody, "Type to take the keyboard"];
  return (
    <>
      <span class="holder" data-holder={session.keyboard} title={meaning} role="status">
        <Icon name="keyboard" />
        <span>{holder}</span>
      </span>
      {hold && hold !== "draft" && !session.asks.length && (
        <button onClick={() => send("HandBack")}>{session.half_line ? "Unpin" : "Hand back"}</button>
      )}
      {!pinned && (
        <IconButton
          minor
          icon="pin"
          label="Take the keyboard and keep it"
          onClick={() => send("TakeKeyboard")}
        />
      )}
    </>
  );
}

export function TouchKeys({ display: { terminal, viewport } }: { display: Display }) {
  const arrow = (letter: string) => `\x1b${terminal.modes.applicationCursorKeysMode ? "O" : "["}${letter}`;
  const keys = {
    Esc: () => "\x1b",
    Tab: () => "\t",
    "↑": () => arrow("A"),
    "↓": () => arrow("B"),
    "Ctrl-C": () => "\x03",
    Enter: () => "\r",
  };
  return (
    <div class="touch-keys" onMouseDown={(event) => event.preventDefault()}>
      {Object.entries(keys).map(([label, key]) => (
        <button key={label} onClick={() => (viewport.showCursor(), terminal.input(key()))}>
          {label}
        </button>
      ))}
    </div>
  );
}
