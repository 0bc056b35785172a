import { crewActivity } from "../crew/panes";
import type { Session } from "../daemon/types";
import { HALF_LINE } from "../tab/state";

/** A session in a word and a line. The word picks its colour, through `--tone` in base.css. */
export function activity(session: Session): { state: string; text: string } {
  const member = crewActivity(session.name);
  const text = member?.text ?? session.running ?? "Idle";
  if (session.asks.length) return { state: "asking", text: "Needs you" };
  if (session.state === "login_pending") return { state: "asking", text: "Waiting for a login" };
  if (session.state === "reconnecting") return { state: "asking", text: "Reconnecting" };
  if (session.hold === "draft") return { state: "human", text: HALF_LINE };
  if (session.hold) return { state: "human", text };
  return member ?? { state: session.running ? "running" : "idle", text };
}
