// An xterm.js that shows a session's grid in a box of any size, and trusts nothing in the output.

import { effect } from "@preact/signals";
import { SearchAddon } from "@xterm/addon-search";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { settings } from "../common/embedded";
import { theme } from "../common/theme";
import type { Size } from "../daemon/types";
import { clampCounts } from "./internals";
import { FONT, fontThatFits, widthOf } from "./metrics";
import { PALETTES } from "./palettes";
import { Viewport } from "./viewport";
import { daemonWidths } from "./widths";

const CANCEL_SEQUENCE = "\x18";
const WHAT_RESET_LEAVES = "\x1b[?25h\x1b[0 q\x1b]104\x07\x1b]110\x07\x1b]111\x07\x1b]112\x07";
const CLIPBOARD_OSC = 52;

export class Display {
  readonly terminal: Terminal;
  readonly viewport: Viewport;
  readonly search = new SearchAddon();
  private readonly observer = new ResizeObserver(() => this.scale());
  private readonly stopTheming: () => void;
  private disposed = false;

  constructor(
    readonly box: HTMLElement,
    { cols, rows }: Size,
  ) {
    const terminal = (this.terminal = new Terminal({
      cols,
      rows,
      fontFamily: FONT,
      fontSize: fontThatFits(box, { cols, rows }),
      scrollback: settings.scrollback,
      allowProposedApi: true,
      altClickMovesCursor: false, // it would type arrow keys
      macOptionClickForcesSelection: true,
      linkHandler: {
        activate: openLink,
        hover: (_, address) => (box.title = address),
        leave: () => (box.title = ""),
      },
    }));
    terminal.unicode.register(daemonWidths);
    terminal.unicode.activeVersion = daemonWidths.version;
    terminal.parser.registerOscHandler(CLIPBOARD_OSC, () => true);
    terminal.loadAddon(this.search);
    terminal.loadAddon(new WebLinksAddon(openLink));
    clampCounts(terminal);
    this.stopTheming = effect(() => {
      terminal.options.theme = PALETTES[theme.value];
      terminal.options.minimumContrastRatio = theme.value === "light" ? 4.5 : 1; // programs expect a dark one
    });
    terminal.open(box);
    terminal.textarea!.tabIndex = -1; // the next Tab would be typed into the session
    this.viewport = new Viewport(box, terminal);
    this.observer.observe(box, { box: "border-box" });
    Object.assign(box, { terminal }); // for tests and benchmarks
  }

  /** These two take their turn after what has been written so far. */
  reset(size: Size): void {
    this.terminal.write(CANCEL_SEQUENCE, () => this.disposed || this.terminal.reset());
    this.resize(size);
    this.terminal.write(WHAT_RESET_LEAVES);
  }

  resize({ cols, rows }: Size): void {
    // An empty string would be taken for the end of the queue.
    this.terminal.write(new Uint8Array(), () => {
      if (this.disposed || (cols === this.terminal.cols && rows === this.terminal.rows)) return;
      this.terminal.resize(cols, rows);
      this.scale();
    });
  }

  dispose(): void {
    this.disposed = true;
    this.observer.disconnect();
    this.stopTheming();
    this.viewport.dispose();
    this.terminal.dispose();
  }

  private scale(): void {
    const { terminal, box } = this;
    const fontPx = (terminal.options.fontSize = fontThatFits(box, terminal));
    terminal.element!.style.minWidth = `${widthOf(terminal.cols, fontPx)}px`;
    this.viewport.follow();
  }
}

function openLink(_: MouseEvent, address: string): void {
  if (/^https?:\/\//i.test(address)) open(address, "_blank", "noopener,noreferrer");
}
