// Joins a display to a live session: output one way, a person's keys the other.

import { pauseBeforeRetry, Stream } from "../daemon/stream";
import type { Session } from "../daemon/types";
import type { Display } from "./display";
import { onUserData } from "./internals";
import { KeySender } from "./keys";

const REPAINT = "r".charCodeAt(0);
const NEARLY_IN_SIGHT = "600px";

export interface Connection {
  /** Takes keys again, once the person has seen why some were not typed. */
  resumeTyping: () => void;
  close: () => void;
}

export function connect(
  display: Display,
  session: () => Session,
  onLive: (live: boolean) => void,
): Connection {
  const { terminal } = display;
  const { name, id } = session();
  const keys: KeySender = new KeySender(id, (data) => stream.send(data));
  let failures = 0;
  let isShown = true;
  let watching: AbortController | undefined;

  function draw(data: Uint8Array<ArrayBuffer>, done: () => void): void {
    keys.heard();
    if (!isShown) return;
    if (data[0] !== REPAINT) return terminal.write(data.subarray(1), done);
    const size = new DataView(data.buffer, 1);
    failures = 0;
    display.reset({ cols: size.getUint16(0), rows: size.getUint16(2) });
    terminal.write(data.subarray(5), () => (done(), onLive(true)));
  }
  // After a password prompt it is the daemon that stops the keys, and the page's state says so.
  const refused = (why: string) => session().prompt_expired || keys.stop(why);
  const stream = new Stream("Watch", { session: name, id }, draw, refused);

  async function watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        return await stream.run(signal);
      } catch {
        if (signal.aborted) return;
        keys.failed();
        onLive(false);
        await pauseBeforeRetry(failures++);
      }
    }
  }

  function setWatching(wanted: boolean): void {
    if (wanted) return void (watching || watch((watching = new AbortController()).signal));
    watching?.abort();
    watching = undefined;
    keys.opening();
    onLive(false);
  }

  onUserData(terminal, (data) => (setWatching(true), keys.type(data)));
  terminal.textarea!.addEventListener("focus", () => keys.focused());
  // On the alternate screen the wheel types arrow keys, which the daemon cannot tell from real ones.
  terminal.attachCustomWheelEventHandler(
    () => terminal.buffer.active.type === "normal" || session().hold !== null || !session().agent_driven,
  );

  // Browsers limit their sockets, and a pane far out of sight is not worth one, unless it has the focus.
  const observer = new IntersectionObserver(
    (entries) => setWatching(entries.at(-1)!.isIntersecting || display.box.matches(":focus-within")),
    { root: display.box.closest(".stage"), rootMargin: NEARLY_IN_SIGHT },
  );
  observer.observe(display.box.closest(".pane") ?? display.box);
  return {
    resumeTyping() {
      keys.resume();
      stream.say({ resume: true });
    },
    close() {
      isShown = false;
      observer.disconnect();
      keys.whenEmpty(() => watching?.abort());
    },
  };
}
