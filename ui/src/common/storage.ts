// localStorage, which a browser may refuse. Unlike a cookie, it belongs to one port.

import { signal } from "@preact/signals";

const MOST_IDS = 200;
const kept = new Map<string, string>();

export function recall(name: string): string | undefined {
  try {
    return localStorage.getItem(name) ?? kept.get(name);
  } catch {
    return kept.get(name);
  }
}

export function remember(name: string, value: string): void {
  try {
    localStorage.setItem(name, value);
  } catch {
    kept.set(name, value);
  }
}

/** The latest ids that were added, through reloads too. Whoever asks `has` is told of changes. */
export function rememberedIds(name: string) {
  const ids = signal(recall(name)?.split("\n") ?? []);
  return {
    has: (id: string) => ids.value.includes(id),
    add(id: string): void {
      ids.value = [...(recall(name)?.split("\n") ?? []), id].slice(-MOST_IDS); // another tab may have added some
      remember(name, ids.value.join("\n"));
    },
  };
}
