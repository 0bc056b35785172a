// Laid out as the new session's pane will be, so that the session starts at that size.

import { useLayoutEffect, useRef } from "preact/hooks";
import { isNarrow } from "../common/media";
import { call } from "../daemon/requests";
import type { Status } from "../daemon/types";
import { dialog, markOwn, type Order, show, view } from "../tab/state";
import { sizeThatFits } from "../terminal/metrics";
import { Commands } from "./Commands";
import { Heading } from "./Heading";

export function OpeningPane({ order }: { order: Order }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    call<Status>("OpenSession", { ...order, ...sizeThatFits(box.current!) }).then(
      (opened) => {
        markOwn(opened);
        if (view.value.kind === "opening") show({ kind: "focus", name: opened.name });
      },
      (error: Error) => {
        if (view.value.kind === "opening") show({ kind: "grid" });
        dialog.value = { kind: "open", order, problem: error.message };
      },
    );
  }, [order]);

  return (
    <section class="pane" data-state="running">
      <Heading
        status={{
          name: order.session ?? "New session",
          target: order.like ?? "local",
          user: null,
          host: null,
        }}
        doing="Starting…"
      />
      <div class="body">
        <div class="screen">
          <div class="display" ref={box} />
        </div>
        {!isNarrow.value && <Commands runs={[]} onPick={() => {}} />}
      </div>
    </section>
  );
}
