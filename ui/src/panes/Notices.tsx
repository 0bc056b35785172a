// What a person must know before they type into a pane.

import type { Session } from "../daemon/types";
import { stoppedKeys } from "../terminal/keys";

const PROMPT_EXPIRED = "The password prompt has ended. Your keys are not typed, as the shell would run them.";

export function Notices({ session, onResume }: { session: Session; onResume: () => void }) {
  const why = stoppedKeys.value[session.id];
  const stopped = session.prompt_expired ? PROMPT_EXPIRED : why && `Typing is paused: ${why}.`;
  return (
    <>
      {session.state === "reconnecting" && (
        <p class="notice" role="status">
          <span>
            <strong>Reconnecting:</strong> {session.reason}. The shell runs on, and its output will follow.
          </span>
        </p>
      )}
      {stopped && (
        <p class="notice" role="alert">
          <strong>{stopped}</strong>
          <button title="Escape does the same" onClick={onResume}>
            Type again
          </button>
        </p>
      )}
    </>
  );
}
