import { crewActivity } from "../crew/panes";
import { approvals } from "../daemon/pageState";
import type { Session } from "../daemon/types";

/** A session in a word and a line. The word picks its colour, through `--tone` in base.css. */
export function activity(session: Session): { state: string; text: string } {
  const held = approvals.value.filter(({ places }) => places.some((each) => each.session === session.name));
  if (session.asks.length) return { state: "asking", text: "Needs you" };
  if (session.needs_login) return { state: "asking", text: "Waits for a login" };
  if (session.state === "reconnecting") return { state: "lost", text: "Reconnecting" };
  if (held.length)
    return { state: "asking", text: `Waits for approval${held[1] ? ` (${held.length})` : ""}` };
  if (session.hold === "draft") {
    return { state: "human", text: "Half a line holds the keyboard: enter it or clear it" };
  }
  const doing = crewActivity(session.name) ?? shellActivity(session);
  return session.hold ? { ...doing, state: "human" } : doing;
}

function shellActivity({ running, runs }: Session): { state: string; text: string } {
  if (running) return { state: "running", text: running };
  const last = runs.findLast(({ state, kind }) => state !== "running" && kind !== "forward");
  if (!last || last.exit_code === 0) return { state: "idle", text: "Idle" };
  const outcome = last.state === "done" ? `exit ${last.exit_code}` : last.state;
  return { state: "failed", text: `${outcome} · ${last.command}` };
}
