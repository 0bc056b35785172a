// What a terminal already shows, as output that would draw it again. Colours are left out.

function paint(core) {
  const { buffer, buffers } = core;
  const lines = [];
  for (let y = 0; y < core.rows; y++) {
    lines.push(buffer.lines.get(buffer.ybase + y)?.translateToString(true) ?? "");
  }
  while (lines.length > buffer.y + 1 && !lines.at(-1).trim()) lines.pop();
  const modes = inputService(core).decPrivateModes ?? {};
  const takesPastes = modes.bracketedPasteMode ?? core.bracketedPasteMode; // the latter in early 4.x
  const rowsUp = lines.length - 1 - buffer.y;
  return [
    buffer === buffers.alt ? "\x1b[?1049h\x1b[H" : "",
    modes.applicationCursorKeys ? "\x1b[?1h" : "",
    takesPastes ? "\x1b[?2004h" : "",
    lines.join("\r\n"),
    rowsUp ? `\x1b[${rowsUp}A` : "",
    `\x1b[${buffer.x + 1}G`,
  ].join("");
}

function inputService(core) {
  return core.coreService ?? core._coreService;
}
