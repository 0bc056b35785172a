// Saving a recording as a file.

import { Stream } from "./stream";

const DOWNLOAD_STARTS_MS = 60_000;

/** Downloads what `wt export --format html` writes. A file that was cut off is not saved. */
export async function exportSession(session: string): Promise<void> {
  const pieces: BlobPart[] = [];
  await new Stream("ExportHtml", { session }, (data, done) => (pieces.push(data), done())).run();
  const href = URL.createObjectURL(new Blob(pieces, { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${session}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_STARTS_MS);
}
