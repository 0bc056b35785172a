// Our hold on one terminal: its events on their way out, and our keys on their way in.

const MAX_QUEUED_BYTES = 64 << 20;
const MAX_BATCH_BYTES = 2 << 20;
const MAX_UNSENT_BYTES = 1 << 20;
const MAX_SIZE = 1000;
const PARSE_MS = 2000;
const CHECK_MS = 100;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function toBase64(pieces, length) {
  const bytes = new Uint8Array(length);
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  if (bytes.toBase64) return bytes.toBase64();
  let text = "";
  for (let at = 0; at < length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

// U+FFFD is what the page, or its server, made of damaged bytes. As 0xff, it gets the result flagged.
function toBytes(text) {
  const bytes = new TextEncoder().encode(text);
  if (!text.includes("\ufffd")) return bytes;
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const isReplaced = bytes[at] === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd;
    bytes[length++] = isReplaced ? 0xff : bytes[at];
    if (isReplaced) at += 2;
  }
  return bytes.subarray(0, length);
}

class Tap {
  #terminal;
  #recipe;
  #queue = []; // output as bytes, everything else as [kind, ...details]
  #queuedBytes = 0;
  #halfCharacter = "";
  #wake = () => {};
  #painted;
  #typing = false;
  #typedLast = false; // we, and not a person
  #zmodem = new ZmodemGuard();
  #ended = false;
  #undo = [];

  constructor(terminal, recipe) {
    this.#terminal = terminal;
    this.#recipe = recipe;
    const { core } = terminal;
    const size = () => [Math.min(core.cols, MAX_SIZE), Math.min(core.rows, MAX_SIZE)];
    this.firstSize = size();
    this.#painted = terminal.afterParsing(() => {
      const shown = new TextEncoder().encode(paint(core));
      this.#queue.unshift(shown);
      this.#queuedBytes += shown.length;
    });
    const resizing = core.onResize(() => this.#push(["resized", ...size()]));
    const timer = setInterval(() => this.#check(), CHECK_MS);
    const onClose = (event) => this.#socketClosed(event);
    const onMessage = ({ target, data }) => target === terminal.socket && this.#zmodem.sawMessage(data, this.#typedLast);
    sockets.onClose.add(onClose);
    sockets.onMessage.add(onMessage);
    this.#undo = [
      () => resizing.dispose(),
      () => clearInterval(timer),
      () => sockets.onClose.delete(onClose),
      () => sockets.onMessage.delete(onMessage),
    ];
  }

  // Waits for events, and hands them over with neighbouring output joined.
  async next() {
    await this.#painted;
    if (!this.#queue.length) await new Promise((resolve) => (this.#wake = resolve));
    const pieces = [];
    let length = 0;
    while (this.#queue[pieces.length] instanceof Uint8Array && length < MAX_BATCH_BYTES) {
      length += this.#queue[pieces.length].length;
      pieces.push(this.#queue[pieces.length]);
    }
    if (!pieces.length) return this.#queue.shift();
    this.#queue.splice(0, pieces.length);
    this.#queuedBytes -= length;
    return ["output", toBase64(pieces, length)];
  }

  async type(text) {
    const terminal = this.#terminal;
    // The page answers a query only once it has parsed it. BusyBox asks at every prompt, and an answer
    // that followed our line would be the command's input.
    if (terminal.unparsed && text !== "\x03") await Promise.race([terminal.afterParsing(), sleep(PARSE_MS)]);
    this.#check();
    if (this.#ended || (terminal.socket && !isOpen(terminal.socket))) return;
    sockets.lastUsed = null;
    this.#typing = this.#typedLast = true;
    this.#zmodem.admit(text, terminal.core);
    try {
      if (this.#recipe.type) this.#recipe.type(text);
      else inputService(terminal.core).triggerDataEvent(text, true);
    } catch {
      this.#end("closed", "the page did not take our input");
    } finally {
      this.#typing = false;
    }
    terminal.socket ??= sockets.lastUsed;
    while (!this.#ended && terminal.socket?.bufferedAmount > MAX_UNSENT_BYTES) await sleep(10);
  }

  async close() {
    this.#end("closed", "it was stopped");
    await this.#recipe.close?.();
  }

  sawOutput(data) {
    if (typeof data === "string") {
      const text = this.#halfCharacter + data;
      this.#halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      data = toBytes(text.slice(0, text.length - this.#halfCharacter.length));
    } else {
      data = new Uint8Array(data); // a copy: the page may use its buffer again
    }
    this.#zmodem.restore(data);
    if (this.#queuedBytes > MAX_QUEUED_BYTES) {
      // The oldest goes, because the end of a command is in the newest.
      this.#queue = this.#queue.filter((event) => !(event instanceof Uint8Array));
      this.#queuedBytes = 0;
      this.#push(["missed", "output came faster than the browser could hand it over"]);
    }
    this.#queuedBytes += data.length;
    this.#push(data);
  }

  sawKeys(keys) {
    if (this.#typing) return;
    this.#typedLast = false;
    this.#push(["typed", keys]);
  }

  sawOtherSocket() {
    this.#end("lost", "the page connected its terminal anew");
  }

  #check() {
    const { core, socket } = this.#terminal;
    if (this.#recipe.ended?.(core.element)) {
      this.#end("closed", "the page says that its terminal has ended");
    } else if (!core.textarea?.isConnected || sockets.closedByPage.has(socket)) {
      this.#end("lost", "the page closed its terminal");
    } else if (this.#recipe.terminal && coreOf(this.#recipe.terminal()) !== core) {
      this.#end("lost", "the page turned to another terminal");
    }
  }

  #socketClosed(event) {
    const socket = this.#terminal.socket ?? this.#terminal.likelySocket;
    if (event.target !== socket) return;
    if (sockets.closedByPage.has(socket)) return this.#end("lost", "the page closed its terminal");
    event.stopImmediatePropagation(); // many pages would connect again, and so start a new shell
    const orderly = event.code === 1000;
    this.#end("closed", orderly ? "the server closed the terminal" : "the connection was lost", orderly);
  }

  #end(kind, reason, orderly = false) {
    if (this.#ended) return;
    this.#push(["end", kind, reason, orderly]);
    this.#ended = true;
    this.#undo.forEach((undo) => undo());
    this.#terminal.released();
  }

  #push(event) {
    this.#queue.push(event);
    this.#wake();
  }
}
