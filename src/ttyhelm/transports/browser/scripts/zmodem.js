// Keeps a page from taking up a ZMODEM transfer that one of our commands starts. It would lock the keyboard
// and swallow the output, with our markers. A transfer that a person starts in the page is left to the page.

const ZMODEM_START = [0x2a, 0x2a, 0x18, 0x42, 0x30]; // **, CAN, B0
const ZMODEM_DISGUISE = [0x18, 0x1c, 0x18, 0x1d, 0x18]; // as long, and a terminal draws nothing for it
const ZMODEM_CANCEL = "\x18".repeat(5);

function placesOf(sequence, bytes) {
  const places = [];
  for (let at = bytes.indexOf(sequence[0]); at >= 0; at = bytes.indexOf(sequence[0], at + 1)) {
    if (sequence.every((byte, index) => bytes[at + index] === byte)) places.push(at);
  }
  return places;
}

class ZmodemGuard {
  #disguised = 0;
  #pageHasTransfer = false;

  // Changes a socket's message in place, before the page reads it.
  sawMessage(data, isOurs) {
    if (!(data instanceof ArrayBuffer)) return;
    const bytes = new Uint8Array(data);
    for (const at of placesOf(ZMODEM_START, bytes)) {
      this.#pageHasTransfer = !isOurs;
      if (!isOurs) return;
      bytes.set(ZMODEM_DISGUISE, at);
      this.#disguised++;
    }
  }

  // Changes our copy of the output back.
  restore(bytes) {
    if (!this.#disguised) return;
    for (const at of placesOf(ZMODEM_DISGUISE, bytes).slice(0, this.#disguised)) {
      bytes.set(ZMODEM_START, at);
      this.#disguised--;
    }
  }

  // The page locks the keyboard during a transfer of its own, which would keep out the keys that cancel it.
  admit(text, core) {
    if (!this.#pageHasTransfer || !text.startsWith(ZMODEM_CANCEL)) return;
    this.#pageHasTransfer = false;
    if (core.options?.disableStdin) core.options.disableStdin = false;
  }
}
