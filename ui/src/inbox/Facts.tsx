// What a person needs to judge a request: where it would run, its text, and why it asks.

import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Diff } from "../common/Diff";
import { visible, visibleLine } from "../common/visible";
import type { Approval } from "../daemon/types";

type Part = Approval["parts"][number];

export function Facts({ held }: { held: Approval }) {
  const parts = held.parts.toSorted(
    (a, b) => Number(b.effect === "destroy") - Number(a.effect === "destroy"),
  );
  const diff = held.details.find(({ label }) => label === "diff");
  const lineCount = held.text.trimEnd().split("\n").length;
  return (
    <>
      <Script text={held.text} parts={parts} />
      {diff && <Diff text={diff.value} />}
      <dl class="facts">
        {lineCount > 1 && (
          <>
            <dt>size</dt>
            <dd>{lineCount} lines</dd>
          </>
        )}
        <dt>why</dt>
        {!parts.length && <dd>{visible(held.reason)}</dd>}
        {parts.map(({ text, effect, reason }) => (
          <dd>
            {text && text !== held.text && <code>{visibleLine(text)} </code>}
            {parts.length > 1 && `${effect}: `}
            {visibleLine(reason)}
          </dd>
        ))}
        {parts.length > 0 && !parts.some(({ reason }) => reason === held.reason) && (
          <dd>{visible(held.reason)}</dd>
        )}
        {held.details
          .filter((each) => each !== diff)
          .map(({ label, value }) => (
            <>
              <dt>{label}</dt>
              <dd>
                <code>{label === "question" ? visible(value) : visibleLine(value)}</code>
              </dd>
            </>
          ))}
        <dt>from</dt>
        <dd>{visibleLine(held.caller)}</dd>
      </dl>
    </>
  );
}

export function Places({ places }: Pick<Approval, "places">) {
  return (
    <ul class="places" aria-label="Where it would run">
      {places.length > 1 && <li>{places.length} hosts</li>}
      {places.map(({ host, user, cwd, session }) => (
        <li>
          <b>{visibleLine(host)}</b>
          {user && !host.startsWith(`${user}@`) && (
            <>
              {" as "}
              <code>{visibleLine(user)}</code>
            </>
          )}
          {" in "}
          {cwd ? <code>{visibleLine(cwd)}</code> : "a directory that is not known"}
          {places.length > 1 && session && ` · ${visibleLine(session)}`}
        </li>
      ))}
    </ul>
  );
}

/** The request's text. Of several lines, those that asked are marked, and the worst is scrolled to. */
function Script({ text, parts }: { text: string; parts: Part[] }) {
  const box = useRef<HTMLPreElement>(null);
  const lines = useMemo(() => {
    const all = text.split(/(?<=(?<!\\)\n)/); // a line that is continued stays in one piece
    const asked = parts
      .map((part) => ({ ...part, words: wordsOf(part.text) }))
      .filter(({ words }) => words[0]);
    return all.map((line) => {
      const words = all.length > 1 && !/^\s*#/.test(line) ? wordsOf(line) : [];
      return { line, effect: asked.find((part) => standsIn(words, part.words))?.effect };
    });
  }, [text]);

  useLayoutEffect(() => {
    const pre = box.current!;
    const worst = pre.querySelector<HTMLElement>('[data-effect="destroy"]') ?? pre.querySelector("mark");
    if (!worst) return;
    const observer = new ResizeObserver(() => {
      pre.scrollTop = worst.offsetTop - Math.max(0, pre.clientHeight - worst.offsetHeight) / 2;
    });
    observer.observe(pre);
    return () => observer.disconnect();
  }, [text]);

  return (
    <pre ref={box} tabIndex={lines.length > 1 ? 0 : undefined} class={lines.length > 3 ? "long" : ""}>
      {lines.map(({ line, effect }) =>
        effect ? <mark data-effect={effect}>{visible(line)}</mark> : visible(line),
      )}
    </pre>
  );
}

/** Policy writes a command with quotes of its own, so only its bare words can be looked for. */
function wordsOf(text: string): string[] {
  return text.replace(/['"\\{}]/g, "").match(/[<>]|[^\s;&|()<>`]+/g) ?? [];
}

function standsIn(line: string[], wanted: string[]): boolean {
  return line.reduce((found, word) => found + Number(word === wanted[found]), 0) === wanted.length;
}
