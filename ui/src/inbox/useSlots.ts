// Keeps the cards where they are while the pointer is on them.

import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Need } from "./needs";

const CHECK_MS = 200;
/** So that the rest of a double click does not fall on the pane below. */
const LAST_GAP_MS = 1000;

export interface Slot {
  need: Need;
  /** What stands in for a request that no longer waits. */
  gap?: { height: number; since: number };
}

/** A slot for each child of `list`. New requests go last, and one that has gone leaves a gap under a pointer. */
export function useSlots(list: RefObject<HTMLElement | null>, waiting: Need[]): Slot[] {
  const shown = useRef<Slot[]>([]);
  const [, redraw] = useState(0);
  const now = performance.now();

  const known = shown.current.map(({ need, gap }, index): Slot => {
    const current = waiting.find(({ key }) => key === need.key);
    if (current) return { need: current };
    const height = list.current?.children[index]?.getBoundingClientRect().height ?? 0;
    return { need, gap: gap ?? { height, since: now } };
  });
  const arrived = waiting.filter(({ key }) => !known.some(({ need }) => need.key === key));
  const all: Slot[] = [...known, ...arrived.map((need) => ({ need }))];
  const lastNeeded = all.findLastIndex(({ gap }) => !gap || now - gap.since < LAST_GAP_MS);
  shown.current = list.current?.matches(":hover")
    ? all.slice(0, lastNeeded + 1)
    : all.filter(({ gap }) => !gap);

  // After a tap, `:hover` lasts until the next tap elsewhere, and no event tells of its end.
  const hasGaps = shown.current.some(({ gap }) => gap);
  useEffect(() => {
    if (!hasGaps) return;
    const timer = setInterval(() => redraw(performance.now()), CHECK_MS);
    return () => clearInterval(timer);
  }, [hasGaps]);
  return shown.current;
}
