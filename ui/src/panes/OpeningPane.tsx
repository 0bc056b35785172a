// Laid out as the new session's pane will be, so that the session starts at that size.

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Status } from "../daemon/types";
import { perform, type Order, show, typeInto, view } from "../tab/state";
import { sizeThatFits } from "../terminal/metrics";
import { Commands } from "./Commands";
import { Heading } from "./Heading";

export function OpeningPane({ order }: { order: Order }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    void perform<Status>("OpenSession", { ...order, ...sizeThatFits(box.current!) }).then((opened) => {
      if (view.value.kind !== "opening") return;
      show(opened ? { kind: "focus", name: opened.name } : { kind: "grid" });
      typeInto.value = opened?.name;
    });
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
        <Commands runs={[]} onPick={() => {}} />
      </div>
    </section>
  );
}
