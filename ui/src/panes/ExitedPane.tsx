// A crew member that has exited. Its last screen stays until it is dismissed, as it often says why.

import { useLayoutEffect, useRef } from "preact/hooks";
import { Problem, useAction } from "../common/action";
import { IconButton } from "../common/controls";
import { dismiss, exitActivity } from "../crew/panes";
import type { CrewPane } from "../daemon/types";
import { show, view } from "../tab/state";
import { Heading } from "./Heading";

export function ExitedPane({ pane }: { pane: CrewPane }) {
  const screen = useRef<HTMLPreElement>(null);
  const action = useAction();
  useLayoutEffect(() => screen.current?.scrollTo(0, screen.current.scrollHeight), [pane.screen]);

  const close = async () =>
    (await action.run(() => dismiss(pane))) && view.value.kind !== "grid" && show({ kind: "grid" });
  const { state, text } = exitActivity(pane);
  return (
    <section class="pane" aria-label={pane.pane} data-state={state} style={{ "--member": pane.accent }}>
      <Heading status={{ name: pane.pane, target: "local", user: null, host: null }} doing={text}>
        <IconButton icon="diff" label="Changes" onClick={() => show({ kind: "diff", name: pane.pane })} />
        <IconButton icon="close" label="Dismiss the member" onClick={close} />
      </Heading>
      <Problem text={action.problem} />
      <pre class="last-screen" ref={screen} tabIndex={0}>
        {pane.screen.trimEnd() || "It printed nothing."}
      </pre>
    </section>
  );
}
