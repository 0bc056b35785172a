// Reaching a person who is in another window: the tab's title, and a desktop notification.

import { effect, signal } from "@preact/signals";
import { type Need, needs } from "../inbox/needs";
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
    try {
      for (const need of waiting) if (!raised.has(need.key)) raised.set(need.key, notify(need));
    } catch {
      // Chrome on Android gives the permission, and then throws. The title must go on counting.
    }
  });
}

function notify({ key, who, session, summary }: Need): Notification {
  const notification = new Notification(`${who} needs you`, {
    body: summary,
    tag: key,
    requireInteraction: true,
  });
  notification.onclick = () => (focus(), session && show({ kind: "focus", name: session }));
  return notification;
}
