// A watcher never resizes a session, so it is the type that grows and shrinks.

import type { Size } from "../daemon/types";

export const FONT =
  'ui-monospace, "SF Mono", "JetBrains Mono", "Cascadia Mono", Menlo, "DejaVu Sans Mono", monospace';
const USUAL_FONT_PX = 13;
const LARGEST_FONT_PX = 15;
const SMALLEST_FONT_PX = 11; // below this it is hard to read, so the pane scrolls instead
const SCROLLBAR_PX = 14;

const ruler = document.createElement("canvas").getContext("2d")!;

/** Measured as xterm.js does. */
function cell(fontPx: number) {
  ruler.font = `${fontPx}px ${FONT}`;
  const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = ruler.measureText("W");
  const height =
    Math.ceil((fontBoundingBoxAscent + fontBoundingBoxDescent) * devicePixelRatio) / devicePixelRatio;
  return { width, height };
}

export function sizeThatFits(box: HTMLElement, fontPx = USUAL_FONT_PX): Size {
  const { width, height } = cell(fontPx);
  return {
    cols: Math.max(2, Math.floor((box.offsetWidth - SCROLLBAR_PX) / width)),
    rows: Math.max(1, Math.floor(box.offsetHeight / height)),
  };
}

export function fontThatFits(box: HTMLElement, { cols, rows }: Size): number {
  for (let fontPx = LARGEST_FONT_PX; fontPx > SMALLEST_FONT_PX; fontPx -= 0.25) {
    const room = sizeThatFits(box, fontPx);
    if (room.cols >= cols && room.rows >= rows) return fontPx;
  }
  return SMALLEST_FONT_PX;
}

export function widthOf(cols: number, fontPx: number): number {
  return Math.floor(cols * cell(fontPx).width) + SCROLLBAR_PX;
}
