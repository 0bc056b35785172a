// All that waits for a person, oldest first. Whatever else should call them adds its items here.

import { computed } from "@preact/signals";
import { rememberedIds } from "../common/storage";
import { visibleLine } from "../common/visible";
import { livePanes } from "../crew/panes";
import { approvals, part, sessions } from "../daemon/pageState";
import type { Approval, CrewPane, FailedApproval, Session } from "../daemon/types";
import { type Question, questions } from "./asks";

export type Need = {
  key: string;
  at: number;
  session: string | null;
  /** These two are for the tab's title and the desktop notification. */
  who: string;
  summary: string;
} & (
  | { kind: "approval"; held: Approval | FailedApproval }
  | { kind: "ask"; question: Question }
  | { kind: "terminal"; badge: string } // it is answered by typing there
);

const failed = part("failed_approvals");
export const seenFailures = rememberedIds("seen-failures");

export const needs = computed((): Need[] =>
  [
    ...approvals.value.map(ofApproval),
    ...failed.value.filter(({ id }) => !seenFailures.has(id)).map(ofApproval),
    ...questions.value.map(ofQuestion),
    ...sessions.value.filter((each) => each.needs_login).map(ofLogin),
    ...livePanes.value.filter(({ state }) => state === "blocked").map(ofDialog),
  ].sort((a, b) => a.at - b.at),
);

function ofApproval(held: Approval | FailedApproval): Need {
  const { id, held_at, session, caller } = held;
  const summary =
    "failure" in held ? `It did not run: ${held.failure}` : `Approve? ${visibleLine(held.reason)}`;
  // Of one command on several hosts, a part may have failed while the rest still waits.
  const key = "failure" in held && approvals.value.some((each) => each.id === id) ? `failed ${id}` : id;
  return { kind: "approval", held, key, at: held_at, session, who: session ?? caller, summary };
}

function ofQuestion(question: Question): Need {
  const { key, session, ask } = question;
  return { kind: "ask", question, key, at: ask.at, session, who: session, summary: ask.message };
}

function ofLogin({ id, name, state, reason }: Session): Need {
  const summary = (state === "reconnecting" && reason) || "Answer its question in the terminal.";
  return inTerminal(name, `login ${id}`, "login", summary);
}

function ofDialog({ pane, question, options }: CrewPane): Need {
  const asked = question?.split("\n").findLast((line) => line.includes("?")) ?? "A dialog is open.";
  const summary = `${asked.trim()} ${options?.join(" / ") ?? ""}\nAnswer it in the terminal.`;
  return inTerminal(pane, `${pane} ${question}`, "blocked", summary);
}

function inTerminal(session: string, key: string, badge: string, summary: string): Need {
  return { kind: "terminal", badge, key, at: Number.MAX_VALUE, session, who: session, summary };
}
