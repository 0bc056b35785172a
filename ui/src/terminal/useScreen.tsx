// A display's place in a pane, with its search. Tab stops here, and Enter goes in.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { chord } from "../common/chords";
import type { Size } from "../daemon/types";
import { Display } from "./display";
import { Search } from "./Search";

export function useScreen(size: Size, onOpen: (display: Display) => () => void) {
  const box = useRef<HTMLDivElement>(null);
  const frame = useRef<HTMLDivElement>(null);
  const display = useSignal<Display | null>(null);
  const searching = useSignal(false);

  useLayoutEffect(() => {
    const opened = (display.value = new Display(box.current!, size));
    opened.terminal.attachCustomKeyEventHandler((event) => !chord(event));
    const close = onOpen(opened);
    return () => (close(), opened.dispose());
  }, []);

  function onKeyDown(event: KeyboardEvent): void {
    const terminal = display.value?.terminal;
    const action = chord(event);
    if (action === "search") searching.value = true;
    else if (action === "leave") frame.current?.focus();
    else if (action === "copy")
      document.execCommand("copy"); // unlike the clipboard API, it needs no https
    else if (event.key === "Enter" && !action && event.target === frame.current) terminal?.focus();
    else return;
    event.preventDefault();
  }

  function endSearch(): void {
    searching.value = false;
    display.value?.terminal.focus();
  }

  const element = (
    <div
      class="screen"
      ref={frame}
      tabIndex={0}
      role="group"
      aria-label="Terminal. Enter goes in."
      onKeyDown={onKeyDown}
    >
      <div class="display" ref={box} onClick={() => display.value?.terminal.focus()} />
      {searching.value && display.value && <Search display={display.value} onClose={endSearch} />}
    </div>
  );
  return { element, display, searching };
}
