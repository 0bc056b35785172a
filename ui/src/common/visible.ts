// Text that a person decides on, with its hidden characters spelled out.

/** What is approved must be what is seen, so nothing in it may be invisible or reorder its neighbours. */
export function visible(text: string): string {
  return text.replace(
    /[^\n\P{C}]|[^ \P{Z}]/gu,
    (hidden) => `\\u{${(hidden.codePointAt(0) ?? 0).toString(16)}}`,
  );
}

/** For a name or a path, in which a line break could pass for the start of another fact. */
export function visibleLine(text: string): string {
  return visible(text).replaceAll("\n", "\\n");
}
