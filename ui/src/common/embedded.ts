// What the daemon has written into the document.

export function embedded<T>(id: string): T {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null") as T;
}

export const settings = embedded<{ scrollback: number; widths: [start: number, width: number][] }>(
  "settings",
);
