// What a crew member has changed. It is read again whenever the member starts or stops working.

import { useEffect, useState } from "preact/hooks";
import { Problem } from "../common/action";
import { Diff } from "../common/Diff";
import { visibleLine } from "../common/visible";
import { call } from "../daemon/requests";
import type { CrewPane, PaneDiff } from "../daemon/types";
import { show } from "../tab/state";
import { Heading } from "./Heading";

export function DiffPane({ pane }: { pane: CrewPane }) {
  const [lastTurn, setLastTurn] = useState(false);
  const [found, setFound] = useState<PaneDiff | Error>();
  useEffect(() => {
    let current = true;
    const keep = (answer: PaneDiff | Error) => current && setFound(answer);
    call<PaneDiff>("DiffFromPage", { pane: pane.pane, last_turn: lastTurn }).then(keep, keep);
    return () => void (current = false);
  }, [pane.state, lastTurn]);

  const changes = found instanceof Error ? undefined : found;
  const files = changes?.changed_files ?? [];
  const remarks = [
    ...(changes?.notices ?? []),
    ...(changes?.truncated ? ["The diff is cut short. `wt crew diff` takes the paths of the rest."] : []),
    ...(pane.state === "working" ? ["It is still working, so there may be more."] : []),
  ];
  const summary = files.length ? `Changed ${files.map(visibleLine).join(", ")}` : "No file has changed";
  return (
    <section
      class="pane"
      aria-label={`Changes of ${pane.pane}`}
      data-state="idle"
      style={{ "--member": pane.accent }}
    >
      <Heading
        status={{ name: pane.pane, target: pane.branch ?? pane.cwd, user: null, host: null }}
        doing={changes ? summary : found ? "" : "Reading its changes…"}
      >
        <button aria-pressed={lastTurn} onClick={() => (setFound(undefined), setLastTurn(!lastTurn))}>
          Last turn only
        </button>
        <button onClick={() => show({ kind: "focus", name: pane.pane })}>Back to the terminal</button>
      </Heading>
      {found instanceof Error && <Problem text={found.message} />}
      {remarks.map((remark) => (
        <p class="notice">{remark}</p>
      ))}
      {changes?.diff && <Diff text={changes.diff} />}
    </section>
  );
}
