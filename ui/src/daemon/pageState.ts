// The daemon's state, kept current by one stream.

import { batch, computed, signal } from "@preact/signals";
import { enter, Refusal } from "./requests";
import { pauseBeforeRetry, Stream } from "./stream";
import type { Parts } from "./types";

type Items = Record<string, unknown>;

const pageState = signal<Record<string, Items>>({});

export const connection = signal<"connecting" | "live" | "lost" | "locked">("connecting");
export const refusal = signal("");

export function part<Name extends keyof Parts>(name: Name) {
  const items = computed(() => pageState.value[name]);
  return computed(() => Object.values(items.value ?? {}) as Parts[Name][]);
}

const unsorted = part("sessions");
export const sessions = computed(() => unsorted.value.toSorted((a, b) => a.started_at - b.started_at));
export const approvals = part("approvals");

const known = part("workspaces");
/** The one in which `wt ui` ran last comes first. */
export const workspaces = computed(() =>
  known.value.toSorted((a, b) => b.opened_at - a.opened_at).map(({ path }) => path),
);

export async function followPageState(): Promise<never> {
  let failures = 0;
  const stream = new Stream("FollowPageState", {}, (data, done) => {
    const news = JSON.parse(new TextDecoder().decode(data)) as Record<string, Items>;
    batch(() => {
      pageState.value = merged(connection.value === "live" ? pageState.value : {}, news);
      connection.value = "live";
    });
    failures = 0;
    done();
  });
  for (;;) {
    try {
      await enter();
      await stream.run();
    } catch (error) {
      refusal.value = error instanceof Refusal ? error.message : "";
      connection.value = error instanceof Refusal && error.code === "denied" ? "locked" : "lost";
    }
    await pauseBeforeRetry(failures++);
  }
}

function merged(old: Record<string, Items>, news: Record<string, Items>): Record<string, Items> {
  const parts = { ...old };
  for (const [name, changes] of Object.entries(news)) {
    if (!Object.keys(changes).length) continue;
    parts[name] = Object.fromEntries(
      Object.entries({ ...old[name], ...changes }).filter(([, item]) => item !== null),
    );
  }
  return parts;
}
