// The frame of one thing that waits for a person. A click must decide only the one that they were looking at.

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { visibleLine } from "../common/visible";
import { sessions } from "../daemon/pageState";
import { show } from "../tab/state";
import { Places } from "./Facts";
import type { Need } from "./needs";
import { useSteadyClick } from "./useSteadyClick";

const MISSED_MS = 6000;

/** Whether a click has just come to nothing. Its card cannot say so, since growing would move it again. */
export const missedClick = signal(false);
let missedTimer: number | undefined;

function noteMiss(): void {
  missedClick.value = true;
  clearTimeout(missedTimer);
  missedTimer = setTimeout(() => (missedClick.value = false), MISSED_MS);
}

interface CardProps {
  need: Need;
  label: string;
  badge: string;
  state: "asking" | "failed" | "idle";
  /** Its decision is on the way, so a further click is no miss. */
  decided?: boolean;
  onSubmit?: (form: FormData) => void;
  /** Buttons that decide something take `aria-disabled={!steady}`. */
  children: (steady: boolean) => ComponentChildren;
}

export function Card({ need, label, badge, state, decided, onSubmit, children }: CardProps) {
  const card = useRef<HTMLFormElement>(null);
  const isDecided = useRef(decided);
  isDecided.current = decided;
  const { steady, ...guards } = useSteadyClick(card, () => isDecided.current || noteMiss());
  const name = sessions.value.find((each) => each.name === need.session)?.name;

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    onSubmit?.(new FormData(card.current!));
  }
  /** Whoever was typing in a terminal can go on. */
  const keepFocus = (event: MouseEvent) =>
    (event.target as Element).closest("button") && event.preventDefault();

  return (
    <form
      class="card"
      aria-label={label}
      data-state={state}
      data-need={need.key}
      ref={card}
      onSubmit={submit}
      onMouseDown={keepFocus}
      {...guards}
    >
      <header>
        <h3>{visibleLine(need.who)}</h3>
        <span class="badge">{badge}</span>
        {name && (
          <button type="button" class="quiet" onClick={() => show({ kind: "focus", name })}>
            Show
          </button>
        )}
        {need.kind === "approval" && <Places places={need.held.places} />}
      </header>
      {children(steady)}
    </form>
  );
}
