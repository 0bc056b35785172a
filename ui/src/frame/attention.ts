// Reaching a person who is in another window: the tab's title, and a desktop notification.

import { effect, signal } from "@preact/signals";
import { needs } from "../inbox/needs";
import { show } from "../tab/state";

export const permission = signal("Notification" in window ? Notification.permission : "denied");

export async function allowNotifications(): Promise<void> {
  permission.value = await Notification.requestPermission();
}

export function callForAttention(): void {
  const raised = new Map<string, Notification>();
  effect(() => {
    const waiting = needs.value;
    document.title = waiting.length
      ? `(${waiting.length}) ${waiting[0]?.who} needs you · ttyhelm`
      : "ttyhelm";
    for (const [key, notification] of raised) {
      if (waiting.some((each) => each.key === key)) continue;
      notification.close();
      raised.delete(key);
    }
    if (permission.value !== "granted") return;
    for (const { key, who, session, summary } of waiting.filter((each) => !raised.has(each.key))) {
      const notification = new Notification(`${who} needs you`, {
        body: summary,
        tag: key,
        requireInteraction: true,
      });
      notification.onclick = () => (focus(), session && show({ kind: "focus", name: session }));
      raised.set(key, notification);
    }
  });
}
