// A person's keys on their way to a session. A line arrives whole, or stops where the person is told.

import { signal } from "@preact/signals";

type Keys = Uint8Array<ArrayBuffer>;

const ESCAPE = "\x1b";
const CTRL_C = "\x03";
const MOUSE_REPORT = /^\x1b\[(<|M)/;
/** Sent later than this, keys could land in another program. */
const OPENING_MS = 5000;
const OFFLINE = "the page was not connected, so your keys were not typed";
const CUT_OFF = "the connection dropped while you typed, so your last keys may be missing";
const UNFOCUSED = "you began to type before the terminal was there, so your keys were not typed";

/** Whether a line was begun with the focus in no terminal and no field, as while a session opens. */
let lineIsStray = false;
addEventListener("pointerdown", () => (lineIsStray = false), true);
addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (key === "Enter" || ctrlKey || metaKey) lineIsStray = false;
  else if (key.length === 1 && !(target as Element).matches("input, textarea, select")) {
    lineIsStray ||= key !== " "; // which presses a button
  }
});

/** Why a session takes no keys from this tab, by its id. The rest of a line must not follow a lost start. */
export const stoppedKeys = signal<Record<string, string | undefined>>({});

export class KeySender {
  private state: "opening" | "open" | "down" = "opening";
  private early: Keys[] = [];
  private timer?: number;
  private unanswered = false;
  private onEmpty?: () => void;

  constructor(
    private readonly id: string,
    private readonly send: (keys: Keys) => boolean,
  ) {}

  type(keys: Keys): void {
    const start = String.fromCharCode(...keys.subarray(0, 3));
    if (MOUSE_REPORT.test(start)) return void (this.state === "open" && this.send(keys));
    if (stoppedKeys.value[this.id]) {
      if (start === ESCAPE || start === CTRL_C) this.resume();
      if (start !== CTRL_C) return;
    }
    if (this.state === "opening") {
      if (this.early.push(keys) === 1) this.timer = setTimeout(() => this.failed(), OPENING_MS);
    } else if (this.state === "open" && this.send(keys)) this.unanswered = true;
    else this.stop(OFFLINE);
  }

  focused(): void {
    if (lineIsStray) this.stop(UNFOCUSED);
    lineIsStray = false;
  }

  /** The pane has no connection yet. Keys wait for one. */
  opening(): void {
    this.state = "opening";
  }

  heard(): void {
    this.unanswered = false;
    if (this.state === "open") return;
    this.state = "open";
    this.takeEarly().forEach((keys) => this.type(keys));
    this.onEmpty?.();
  }

  failed(): void {
    this.state = "down";
    if (this.takeEarly().length) this.stop(OFFLINE);
    else if (this.unanswered) this.stop(CUT_OFF);
    this.unanswered = false;
    this.onEmpty?.();
  }

  stop(why: string): void {
    stoppedKeys.value = { ...stoppedKeys.value, [this.id]: why };
  }

  resume(): void {
    stoppedKeys.value = { ...stoppedKeys.value, [this.id]: undefined };
  }

  /** Calls `close` once no keys wait, as the person may leave a pane before it has connected. */
  whenEmpty(close: () => void): void {
    if (this.early.length) this.onEmpty = close;
    else close();
  }

  private takeEarly(): Keys[] {
    clearTimeout(this.timer);
    return this.early.splice(0);
  }
}
