// The chords that reach beyond one terminal.

import { chord } from "../common/chords";
import { sessions } from "../daemon/pageState";
import { answer, questions } from "../inbox/asks";
import { show, typeInto, view } from "../tab/state";

export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const action = chord(event);
    const all = sessions.value;
    const name = document.activeElement?.closest<HTMLElement>("[data-session]")?.dataset.session;
    const index = all.findIndex(
      (each) => each.name === (name ?? (view.value.kind === "focus" && view.value.name)),
    );
    const current = all[index];
    if (action === "handBack") {
      // With no ask, the pane has handed back already.
      const card = document.activeElement?.closest<HTMLElement>("[data-need]")?.dataset.need;
      const asked = questions.value.filter(
        ({ key, session, isOpen }) => isOpen && (card ? key === card : session === current?.name),
      );
      const wanted = asked.find(({ note }) => note) ?? asked[0];
      if (wanted) void answer(wanted);
    } else if (action === "focus") {
      const wanted = current ?? all[0];
      show(view.value.kind === "grid" && wanted ? { kind: "focus", name: wanted.name } : { kind: "grid" });
      typeInto.value = wanted?.name;
    } else if (action === "next" || action === "previous") {
      const wanted = all.at(action === "next" ? (index + 1) % all.length : Math.max(index, 0) - 1);
      if (wanted && view.value.kind !== "grid") show({ kind: "focus", name: wanted.name });
      typeInto.value = wanted?.name;
    } else return;
    event.preventDefault();
  });
}
