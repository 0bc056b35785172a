import { visible } from "./visible";

const KINDS: [RegExp, string][] = [
  [/^diff /, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** A unified diff, in colour. Tabs stay as they are, and other hidden characters are spelled out. */
export function Diff({ text }: { text: string }) {
  let inHunk = false;
  const lines = text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => {
      const kind = KINDS.find(([pattern]) => pattern.test(line))?.[1];
      if (kind === "file" || kind === "hunk") inHunk = kind === "hunk";
      return (
        <span class={inHunk || kind === "file" ? kind : "header"}>
          {line.split("\t").map(visible).join("\t")}
        </span>
      );
    });
  return (
    <pre class="diff long" tabIndex={0}>
      {lines}
    </pre>
  );
}
