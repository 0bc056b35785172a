// The daemon's character widths, so that both emulators put each character in the same cell.

import type { IUnicodeVersionProvider } from "@xterm/xterm";
import { settings } from "../common/embedded";

const table = new Uint8Array(0x110000);
settings.widths.forEach(([start, width], index) => table.fill(width, start, settings.widths[index + 1]?.[0]));

const wcwidth = (codePoint: number) => (table[codePoint] ?? 1) as 0 | 1 | 2;

export const daemonWidths: IUnicodeVersionProvider = {
  version: "daemon",
  wcwidth,
  // xterm.js packs a width and, in the lowest bit, whether the character joins the cell before it.
  charProperties(codePoint, preceding) {
    const width = wcwidth(codePoint);
    const precedingWidth = (preceding >> 1) & 3;
    return width === 0 && precedingWidth > 0 ? (precedingWidth << 1) | 1 : width << 1;
  },
};
