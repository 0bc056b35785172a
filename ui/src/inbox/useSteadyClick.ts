// Tells a click that was aimed at a card from one that the card slid under.

import { useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Longer than it takes a person to notice a change and hold back their finger. */
const STEADY_MS = 700;
const CHECK_MS = 100; // a press and its release are checked at once
const DECIDING = "button[aria-disabled]";

/**
 * Watches where `card` is drawn, whatever moves it, and calls `onMissed` for a click that came too soon after.
 * Give `onPointerDown` and `onClickCapture` to the card: they keep such a click from its buttons that
 * have `aria-disabled`, which are those that decide something.
 */
export function useSteadyClick(card: RefObject<HTMLElement | null>, onMissed: () => void) {
  const steady = useSignal(false);
  const last = useRef({
    onScreen: "",
    inLayout: "",
    movedAt: 0,
    isPressed: false,
    pressWasAimed: false,
  }).current;

  function measure(): void {
    if (!card.current) return;
    const { onScreen, inLayout } = position(card.current);
    // A person who scrolls moves the card on the screen alone, and knows it.
    if (onScreen !== last.onScreen && inLayout !== last.inLayout) {
      last.movedAt = performance.now();
      if (last.isPressed) onMissed();
    }
    Object.assign(last, { onScreen, inLayout });
    steady.value = performance.now() - last.movedAt >= STEADY_MS;
  }

  const look = () => void (document.hidden || measure());
  useLayoutEffect(look); // or a button would go on looking ready while a click on it is refused
  useLayoutEffect(() => {
    const timer = setInterval(look, CHECK_MS);
    const until = new AbortController();
    const release = () => (measure(), (last.isPressed = false));
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, release, { signal: until.signal });
    return () => (clearInterval(timer), until.abort());
  }, []);

  function onPointerDown(event: PointerEvent): void {
    const lookedSteady = steady.value; // as last drawn: a busy page hears of a press late
    measure();
    last.pressWasAimed = lookedSteady && steady.value;
    last.isPressed = Boolean((event.target as Element).closest(DECIDING));
    if (last.isPressed && !last.pressWasAimed) onMissed();
  }

  function onClickCapture(event: MouseEvent): void {
    const isKey = event.detail === 0; // it goes where the focus is, and that moves with the card
    if (isKey || (event.detail === 1 && last.pressWasAimed)) return;
    if (!(event.target as Element).closest(DECIDING)) return;
    event.preventDefault();
    event.stopPropagation();
    onMissed();
  }

  return { steady: steady.value, onPointerDown, onClickCapture };
}

function position(element: HTMLElement): { onScreen: string; inLayout: string } {
  const { x, y, width, height } = element.getBoundingClientRect();
  let scrolled = 0;
  let scrollable = 0; // when this shrinks, the browser scrolls by itself
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    scrolled += outer.scrollTop;
    scrollable += outer.scrollHeight - outer.clientHeight;
  }
  return {
    onScreen: [x, y, width, height].join(),
    inLayout: [x, Math.round(y + scrolled), width, height, scrollable].join(),
  };
}
