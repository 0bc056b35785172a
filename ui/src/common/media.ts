// What the browser says of its screen, as signals.

import { signal } from "@preact/signals";

export function matches(query: string) {
  const media = matchMedia(query);
  const result = signal(media.matches);
  media.addEventListener("change", () => (result.value = media.matches));
  return result;
}

/** The style sheets change their layout at the same width. */
export const isNarrow = matches("(max-width: 860px)");
export const isWide = matches("(min-width: 1700px)");
export const isTouch = matches("(pointer: coarse)");
