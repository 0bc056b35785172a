// The sessions that have ended, the last to end first. They are fetched whenever the live ones change.

import { computed, effect, signal } from "@preact/signals";
import { connection, sessions } from "./pageState";
import { call } from "./requests";
import type { Status } from "./types";

export const ended = signal<Status[]>([]);

const roll = computed(() => connection.value === "live" && sessions.value.map((each) => each.id).join());
effect(() => {
  if (roll.value === false) return;
  let current = true;
  void call<Status[]>("ListSessions", { ended: true }).then(
    (all) =>
      current &&
      (ended.value = all
        .filter((each) => each.state === "ended")
        .sort((a, b) => (b.ended_at ?? b.started_at) - (a.ended_at ?? a.started_at))),
    () => {}, // the page's state says that the connection is lost
  );
  return () => void (current = false);
});
