// A request that streams, over a WebSocket of its own.

import { call, type Outcome, Refusal } from "./requests";

const REPORT_EVERY_BYTES = 16 * 1024; // under the daemon's window, or it would wait for ever
const MAX_MESSAGE_BYTES = 32 * 1024;
const RETRY_MS = [200, 500, 1000, 2000];

/** The daemon sends little more until `done` is called. */
type OnData = (data: Uint8Array<ArrayBuffer>, done: () => void) => void;

export class Stream {
  private socket?: WebSocket;

  constructor(
    private readonly verb: string,
    private readonly fields: object,
    private readonly onData: OnData,
    private readonly onNotice?: (notice: string) => void,
  ) {}

  /** Resolves when the request has ended or is aborted. Rejects when it is refused or cut off. */
  async run(signal?: AbortSignal): Promise<void> {
    const address = new URL(`stream?ticket=${await call<string>("ticket")}`, location.href);
    if (signal?.aborted) return;
    const socket = (this.socket = new WebSocket(address.href.replace(/^http/, "ws")));
    let drawn = 0;
    const report = (bytes: number) => {
      if ((drawn += bytes) < REPORT_EVERY_BYTES || socket.readyState !== WebSocket.OPEN) return;
      socket.send(JSON.stringify({ drawn }));
      drawn = 0;
    };
    return new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => (resolve(), socket.close()));
      socket.binaryType = "arraybuffer";
      socket.onopen = () => socket.send(JSON.stringify({ verb: this.verb, fields: this.fields }));
      socket.onclose = () => reject(new Error("the connection to the daemon was lost"));
      socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
        if (typeof data !== "string") return this.onData(new Uint8Array(data), () => report(data.byteLength));
        const outcome = JSON.parse(data) as Outcome<null> | { notice: string };
        if ("notice" in outcome) return this.onNotice?.(outcome.notice);
        return outcome.ok ? resolve() : reject(new Refusal(outcome.error));
      };
    });
  }

  /** Says whether the socket was open to take it. */
  send(data: Uint8Array<ArrayBuffer>): boolean {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    for (let start = 0; start < data.length; start += MAX_MESSAGE_BYTES) {
      this.socket.send(data.subarray(start, start + MAX_MESSAGE_BYTES));
    }
    return true;
  }

  /** Sends a message that is no data, in order with the data. */
  say(message: object): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }
}

export function pauseBeforeRetry(failures: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]));
}
