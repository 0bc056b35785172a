// A terminal that is larger than its box: which part of it is in sight, and moving that by touch.

import type { Terminal } from "@xterm/xterm";
import { isCursorHidden } from "./internals";

const MARGIN_CELLS = 2;
/** In a flood the cursor's column means nothing, so it is followed only in a pause. */
const PAUSE_MS = 60;
const TAP_PX = 6;
const GLIDE_DECAY_MS = 300;
const SLOWEST_PX_PER_MS = 0.05;

/** Keeps the cursor in sight, except along an axis on which the person has scrolled away. */
export class Viewport {
  private readonly placed = { top: 0, left: 0 };
  private readonly follows = { top: true, left: true };
  private frame = 0;
  private pause?: number;
  private gliding = 0;
  private unscrolledPx = 0;

  constructor(
    private readonly box: HTMLElement,
    private readonly terminal: Terminal,
  ) {
    terminal.onWriteParsed(() => this.follow());
    terminal.onRender(() => this.follow());
    terminal.onKey(() => this.showCursor());
    box.addEventListener("scroll", () => this.scrolled());
    box.addEventListener("pointerdown", (event) => event.pointerType === "touch" && this.drag(event));
    box.addEventListener("touchmove", (event) => this.claim(event), { passive: false });
  }

  follow(): void {
    this.frame ||= requestAnimationFrame(() => ((this.frame = 0), this.place("top")));
    clearTimeout(this.pause);
    this.pause = setTimeout(() => this.place("left"), PAUSE_MS);
  }

  /** Comes back to the cursor from wherever the person has scrolled. */
  showCursor(): void {
    cancelAnimationFrame(this.gliding);
    this.scrolled(); // its event may be yet to come, and would undo this
    // If a key's handler asks for a frame, Chromium holds the echo back until that has been drawn.
    const { viewportY, baseY } = this.terminal.buffer.active;
    if (this.follows.top && this.follows.left && viewportY === baseY) return;
    this.follows.top = this.follows.left = true;
    this.terminal.scrollToBottom();
    this.follow();
  }

  showSelection(): void {
    const { box, terminal, cell } = this;
    const start = terminal.getSelectionPosition()?.start;
    if (!start) return;
    cancelAnimationFrame(this.gliding);
    this.follows.top = this.follows.left = false;
    box.scrollTo(
      start.x * cell.width - box.clientWidth / 2,
      (start.y - terminal.buffer.active.viewportY) * cell.height - box.clientHeight / 2,
    );
  }

  dispose(): void {
    cancelAnimationFrame(this.frame);
    cancelAnimationFrame(this.gliding);
    clearTimeout(this.pause);
  }

  private get cell() {
    const { offsetWidth, offsetHeight } = this.box.querySelector<HTMLElement>(".xterm-screen")!;
    return { width: offsetWidth / this.terminal.cols, height: offsetHeight / this.terminal.rows };
  }

  private place(axis: "top" | "left"): void {
    const { box } = this;
    const { viewportY, baseY } = this.terminal.buffer.active;
    if (this.follows[axis] && viewportY === baseY) {
      box.scrollTo({ [axis]: this.wanted(axis) });
      this.placed[axis] = axis === "top" ? box.scrollTop : box.scrollLeft;
    }
    this.markCutEdges();
  }

  private wanted(axis: "top" | "left"): number {
    const { box, cell, terminal } = this;
    const { cursorX, cursorY, type } = terminal.buffer.active;
    if (axis === "left") {
      if (isCursorHidden(terminal)) return 0; // `top` leaves it at the end of a row
      const least = (cursorX + MARGIN_CELLS) * cell.width - box.clientWidth;
      return least <= 0 ? 0 : clamp(box.scrollLeft, least, (cursorX - MARGIN_CELLS) * cell.width);
    }
    const least = Math.ceil((cursorY + 1) * cell.height - box.clientHeight);
    const most = Math.max(least, (cursorY - MARGIN_CELLS) * cell.height);
    // In an editor the view moves as little as it can. Elsewhere what is below the cursor is the news.
    const toLastRow = Math.ceil((this.lastUsedRow() + 1) * cell.height - box.clientHeight);
    return Math.max(0, clamp(type === "alternate" ? box.scrollTop : toLastRow, least, most));
  }

  private lastUsedRow(): number {
    const buffer = this.terminal.buffer.active;
    let row = this.terminal.rows - 1;
    while (
      row > buffer.cursorY &&
      !buffer
        .getLine(buffer.baseY + row)
        ?.translateToString()
        .trim()
    )
      row--;
    return row;
  }

  private scrolled(): void {
    const { box, placed, follows } = this;
    for (const [axis, now] of [["top", box.scrollTop] as const, ["left", box.scrollLeft] as const]) {
      if (now !== placed[axis]) follows[axis] = Math.abs(now - this.wanted(axis)) < 2;
      placed[axis] = now;
    }
    this.markCutEdges();
  }

  /** Touch screens show no scroll bar, so the style sheet fades an edge behind which there is more. */
  private markCutEdges(): void {
    const { box } = this;
    box.classList.toggle("cut-left", box.scrollLeft > 1);
    box.classList.toggle("cut-right", box.scrollWidth - box.scrollLeft - box.clientWidth > 1);
  }

  /** xterm.js does not scroll by touch. Where `touch-action` lets the browser scroll, it cancels this. */
  private drag(start: PointerEvent): void {
    const { box } = this;
    const until = new AbortController();
    const listen = (type: "pointermove" | "pointerup" | "pointercancel", on: (event: PointerEvent) => void) =>
      box.addEventListener(type, (event) => event.pointerId === start.pointerId && on(event), until);
    let last = start;
    let speed = 0;
    cancelAnimationFrame(this.gliding);
    box.setPointerCapture(start.pointerId); // the row that was touched is replaced as it scrolls
    listen("pointermove", (event) => {
      const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
      if (last === start && Math.hypot(right, down) < TAP_PX) return;
      if (Math.abs(right) > Math.abs(down)) box.scrollBy(right, 0);
      else this.scrollDown(down);
      speed = Math.abs(right) > Math.abs(down) ? 0 : down / Math.max(16, event.timeStamp - last.timeStamp);
      last = event;
    });
    listen("pointercancel", () => until.abort());
    listen("pointerup", (event) => {
      until.abort();
      if (event.timeStamp - last.timeStamp < PAUSE_MS) this.glide(speed, performance.now());
    });
  }

  /** Or Chromium would glide too, unseen, and take the next tap on any button as the wish to stop that. */
  private claim(move: TouchEvent): void {
    const isOurs = move.touches.length === 1 && getComputedStyle(this.box).touchAction !== "auto";
    if (isOurs && move.cancelable) move.preventDefault();
  }

  private glide(speed: number, since: number): void {
    if (Math.abs(speed) < SLOWEST_PX_PER_MS) return;
    this.gliding = requestAnimationFrame(() => {
      const now = performance.now();
      this.scrollDown(speed * Math.min(now - since, GLIDE_DECAY_MS));
      this.glide(speed * Math.exp((since - now) / GLIDE_DECAY_MS), now);
    });
  }

  /** The scrollback lies above the screen, so the box moves only while the terminal is at its end. */
  private scrollDown(px: number): void {
    const { box, terminal, cell } = this;
    const { viewportY, baseY } = terminal.buffer.active;
    if (viewportY === baseY && (px > 0 || box.scrollTop > 0)) return box.scrollBy(0, px);
    const rows = Math.trunc((this.unscrolledPx += px) / cell.height);
    this.unscrolledPx -= rows * cell.height;
    terminal.scrollLines(rows);
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
