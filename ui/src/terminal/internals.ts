// All that we use of xterm.js beyond its public interface. Its version is pinned for that reason.

import type { Terminal } from "@xterm/xterm";

interface Core {
  coreService: { isCursorHidden: boolean; onUserInput(listener: () => void): void };
  _inputHandler: {
    _parser: {
      registerCsiHandler(id: { final: string }, handler: (params: { params: Int32Array }) => boolean): void;
    };
  };
}

const core = (terminal: Terminal) => (terminal as unknown as { _core: Core })._core;

export const isCursorHidden = (terminal: Terminal) => core(terminal).coreService.isCursorHidden;

/** xterm.js would hang the page on a count such as `CSI 999999999 L`. */
export function clampCounts(terminal: Terminal): void {
  const limits = { LMST: () => terminal.rows, IZ: () => terminal.cols, b: () => 65535 };
  for (const [finals, limit] of Object.entries(limits)) {
    for (const final of finals) {
      core(terminal)._inputHandler._parser.registerCsiHandler({ final }, ({ params }) => {
        params[0] = Math.min(params[0] ?? 0, limit());
        return false;
      });
    }
  }
}

/** Only what a person causes: never the terminal's answer to a query, or its report of focus. */
export function onUserData(terminal: Terminal, listener: (data: Uint8Array<ArrayBuffer>) => void): void {
  const encoder = new TextEncoder();
  let byUser = false;
  core(terminal).coreService.onUserInput(() => (byUser = true));
  terminal.onData((text) => {
    if (byUser) listener(encoder.encode(text));
    byUser = false;
  });
  terminal.onBinary((report) => listener(Uint8Array.from(report, (byte) => byte.charCodeAt(0))));
}
