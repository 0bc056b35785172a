// What a person needs besides a request's text: where it would run, and why it asks.

import type { Approval } from "../daemon/types";
import { visible, visibleLine } from "./held";

export function Facts({ held }: { held: Approval }) {
  return (
    <dl class="facts">
      <dt>{held.places.length > 1 ? `${held.places.length} hosts` : "host"}</dt>
      {held.places.map(({ host, user, cwd, session }) => (
        <dd>
          <code>{visibleLine(host)}</code>
          {user && !host.startsWith(`${user}@`) && (
            <>
              {" "}
              as <code>{visibleLine(user)}</code>
            </>
          )}
          {" in "}
          {cwd ? <code>{visibleLine(cwd)}</code> : "a directory that is not known"}
          {session && ` · ${visibleLine(session)}`}
        </dd>
      ))}
      {held.parts.length > 0 && <dt>asks</dt>}
      {held.parts.map(({ text, effect, reason }) => (
        <dd>
          {text && <code>{visibleLine(text)}</code>}{" "}
          <small>
            ({effect}: {visibleLine(reason)})
          </small>
        </dd>
      ))}
      {held.details.map(({ label, value }) => (
        <>
          <dt>{label}</dt>
          <dd>
            <code>{label === "question" || label === "diff" ? visible(value) : visibleLine(value)}</code>
          </dd>
        </>
      ))}
    </dl>
  );
}
