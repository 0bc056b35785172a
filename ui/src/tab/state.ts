// What this tab is showing, and where its keys go.

import { batch, signal } from "@preact/signals";
import { rememberedIds } from "../common/storage";
import type { Session, Status } from "../daemon/types";

export interface Order {
  workspace: string;
  session: string | null;
  like: string | null;
}

/** A focused session that has ended is shown as its replay. */
export type View =
  | { kind: "grid" }
  | { kind: "focus"; name: string }
  | { kind: "diff"; name: string }
  | { kind: "replay"; name: string; run?: number }
  | { kind: "opening"; order: Order };

export type OpenDialog =
  | { kind: "open"; order?: Order; problem?: string }
  | { kind: "stop"; session: Session }
  | { kind: "keys" | "seat" | "grants" | "export" };

export const view = signal<View>(viewInAddress());
/** The session whose terminal should get the browser's focus. Its pane clears this. */
export const typeInto = signal<string | undefined>(focusFor(view.value, history.state?.typingIn));
/** A wish for a pane that is not there lapses, or it would take the focus long after. */
for (const type of ["pointerdown", "keydown"])
  addEventListener(type, () => (typeInto.value = undefined), true);
export const dialog = signal<OpenDialog | null>(null);
export const inboxIsOpen = signal(false);

const opened = rememberedIds("opened");
const idOf = ({ name, started_at }: Status) => `${name} ${started_at}`;
export const markOwn = (session: Status) => opened.add(idOf(session));
/** Whether it was opened in this browser, and no agent has used it. */
export const isOwn = (session: Session) => opened.has(idOf(session)) && !session.agent_driven;

/** Goes to a view, as a step in the browser's history. */
export function show(next: View): void {
  const address = location.pathname + fragmentOf(next);
  const isSameStep = view.value.kind === "opening" || address === location.pathname + location.hash;
  history[isSameStep ? "replaceState" : "pushState"](null, "", address);
  enter(next);
}

export function closeDialog(): void {
  dialog.value = null;
}

/** So that a reload, or Back, gives the focus to the same terminal. */
export function noteTypingIn(name: string): void {
  history.replaceState({ typingIn: name }, "");
}

addEventListener("popstate", () => enter(viewInAddress(), history.state?.typingIn));

function enter(next: View, typingIn?: string): void {
  batch(() => {
    view.value = next;
    typeInto.value = focusFor(next, typingIn);
  });
}

function focusFor(shown: View, typingIn?: string): string | undefined {
  if (shown.kind === "grid") return typingIn;
  return shown.kind === "focus" ? shown.name : undefined;
}

function viewInAddress(): View {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [focused, replayed, diffed] = ["session", "replay", "diff"].map((key) => fields.get(key));
  if (diffed) return { kind: "diff", name: diffed };
  if (replayed) return { kind: "replay", name: replayed, run: Number(fields.get("run")) || undefined };
  return focused ? { kind: "focus", name: focused } : { kind: "grid" };
}

function fragmentOf(shown: View): string {
  if (shown.kind === "grid") return "";
  if (shown.kind === "opening") return "#new";
  const name = encodeURIComponent(shown.name);
  if (shown.kind === "focus") return `#session=${name}`;
  if (shown.kind === "diff") return `#diff=${name}`;
  return `#replay=${name}${shown.run ? `&run=${shown.run}` : ""}`;
}
