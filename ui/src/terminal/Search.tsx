import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import type { Display } from "./display";

const decorations = {
  matchBorder: "#d99a1e",
  activeMatchBorder: "#f0701a",
  matchOverviewRuler: "#d99a1e",
  activeMatchColorOverviewRuler: "#f0701a",
};

export function Search({ display, onClose }: { display: Display; onClose: () => void }) {
  const { search: addon, viewport } = display;
  const input = useRef<HTMLInputElement>(null);
  const [count, setCount] = useState("");

  useLayoutEffect(() => {
    input.current?.focus();
    const listening = addon.onDidChangeResults(({ resultIndex, resultCount }) =>
      setCount(resultCount ? `${resultIndex + 1 || "?"} of ${resultCount}` : "No match"),
    );
    return () => (listening.dispose(), addon.clearDecorations());
  }, []);

  const older = (incremental = false) =>
    addon.findPrevious(input.current!.value, { decorations, incremental }) && viewport.showSelection();
  const newer = () => addon.findNext(input.current!.value, { decorations }) && viewport.showSelection();

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape") onClose();
    else if (event.key === "Enter" && event.target === input.current) (event.shiftKey ? newer : older)();
  }

  return (
    <div class="search" role="search" onKeyDown={onKeyDown}>
      <input
        ref={input}
        aria-label="Find"
        placeholder="Find"
        spellcheck={false}
        onInput={() => older(true)}
      />
      <output>{count}</output>
      <IconButton icon="up" label="Older match" onClick={() => older()} />
      <IconButton icon="down" label="Newer match" onClick={newer} />
      <IconButton icon="close" label="Close the search" onClick={onClose} />
    </div>
  );
}
