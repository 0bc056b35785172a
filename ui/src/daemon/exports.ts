// Saving what `wt export` writes, with credentials masked.

import { Stream } from "./stream";

const DOWNLOAD_STARTS_MS = 60_000;
const VERBS = { html: "ExportHtml", md: "ExportMarkdown" };
export type Format = keyof typeof VERBS;

export const exportSession = (session: string) => download(session, "html", { session });

/** All sessions as one timeline, over the last `seconds`. */
export function exportAll(format: Format, seconds: number): Promise<void> {
  const name = `incident-${new Date().toISOString().slice(0, 10)}`;
  return download(name, format, { all: true, since: Math.max(0, Date.now() / 1000 - seconds) });
}

/** A file that was cut off is not saved. */
async function download(name: string, format: Format, fields: object): Promise<void> {
  const pieces: BlobPart[] = [];
  await new Stream(VERBS[format], fields, (data, done) => (pieces.push(data), done())).run();
  const href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_STARTS_MS);
}
