// Reaching a person who is in another window: the tab's title, and a desktop notification.

import { computed, effect, signal } from "@preact/signals";
import { approvals, visibleLine } from "../approvals/held";
import { blockedPanes } from "../crew/panes";
import { sessions } from "../daemon/pageState";
import { show } from "../tab/state";

interface Summons {
  key: string;
  session: string;
  message: string;
  hasOwnBar?: boolean;
}

/** All that waits for a person. Whatever else should call them adds its items here. */
export const summonses = computed<Summons[]>(() => [
  ...sessions.value
    .flatMap(({ id, name, asks }) =>
      asks.map(({ at, message }) => ({ key: `${id}:${at}`, session: name, message })),
    )
    .concat(blockedPanes.value),
  ...approvals.value.map(({ id, session, caller, reason }) => ({
    key: id,
    session: session ?? caller,
    message: `Approve? ${visibleLine(reason)}`,
    hasOwnBar: true,
  })),
]);

export const permission = signal("Notification" in window ? Notification.permission : "denied");

export async function allowNotifications(): Promise<void> {
  permission.value = await Notification.requestPermission();
}

export function callForAttention(): void {
  const raised = new Map<string, Notification>();
  effect(() => {
    const waiting = summonses.value;
    document.title = waiting.length
      ? `(${waiting.length}) ${waiting[0]?.session} needs you · ttyhelm`
      : "ttyhelm";
    for (const [key, notification] of raised) {
      if (waiting.some((each) => each.key === key)) continue;
      notification.close();
      raised.delete(key);
    }
    if (permission.value !== "granted") return;
    for (const { key, session, message } of waiting.filter((each) => !raised.has(each.key))) {
      const notification = new Notification(`${session} needs you`, {
        body: message,
        tag: key,
        requireInteraction: true,
      });
      notification.onclick = () => (focus(), show({ kind: "focus", name: session }));
      raised.set(key, notification);
    }
  });
}
