// An agent's request that a person do something at the keyboard.

import { Problem } from "../common/action";
import { sessions } from "../daemon/pageState";
import { answer, discard, type Question, update } from "./asks";
import { Card } from "./Card";
import type { Need } from "./needs";

const NOT_DELIVERED = "The agent has stopped waiting, so it did not get your note.";

export function AskCard({ need, question }: { need: Need; question: Question }) {
  const { ask, isOpen, note = "", sending, problem } = question;
  return (
    <Card
      need={need}
      label="Request for help"
      badge={isOpen ? "asks" : "ended"}
      state={isOpen ? "asking" : "idle"}
      decided={sending}
      onSubmit={() => answer(question)}
    >
      {(steady) => (
        <>
          <p class="message-text">{ask.message}</p>
          {isOpen && <small>{advice(question)} The agent reads your note, so put no password there.</small>}
          <Problem text={isOpen ? problem : NOT_DELIVERED} />
          <footer>
            <input
              aria-label="Note for the agent"
              placeholder="Note for the agent"
              maxLength={2000}
              autocomplete="off"
              value={note}
              readOnly={sending}
              onInput={(event) => update(question, { note: event.currentTarget.value })}
            />
            {isOpen ? (
              <button key="answer" class="primary" aria-disabled={!steady}>
                Hand back
              </button>
            ) : (
              <button key="discard" type="button" aria-disabled={!steady} onClick={() => discard(question)}>
                Dismiss
              </button>
            )}
          </footer>
        </>
      )}
    </Card>
  );
}

function advice({ session: name, ask }: Question): string {
  const session = sessions.value.find((each) => each.name === name);
  const run = session?.runs.find(({ run }) => run === ask.run);
  if (run && run.state !== "running") {
    return `The command has ended (${run.state === "done" ? `exit ${run.exit_code}` : run.state}), so hand back.`;
  }
  return session?.running
    ? "Type in the terminal, then hand back."
    : "What you type there now goes to the shell.";
}
