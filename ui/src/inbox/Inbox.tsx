// The one place for all that waits for a person. It stands beside the panes, or below them, and never over them.

import { effect, signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon, IconButton } from "../common/controls";
import { inboxIsOpen, view } from "../tab/state";
import { ApprovalCard, FailedCard } from "./ApprovalCard";
import { AskCard } from "./AskCard";
import { Card, missedClick } from "./Card";
import "./inbox.css";
import { type Need, needs } from "./needs";
import { useSlots } from "./useSlots";

/** Whether the person has opened or closed it. That holds until something new comes. */
const chosen = signal<boolean | undefined>(undefined);
let seen: string[] = [];
effect(() => {
  const keys = needs.value.map(({ key }) => key);
  if (keys.some((key) => !seen.includes(key))) chosen.value = undefined;
  seen = keys;
});

export function InboxButton() {
  const count = needs.value.length;
  return (
    <button
      class="entry needs"
      data-state={count ? "asking" : "idle"}
      aria-expanded={inboxIsOpen.value}
      onClick={() => (chosen.value = !inboxIsOpen.value)}
    >
      <Icon name="inbox" />
      <b>Needs you</b>
      <span class="count">{count}</span>
    </button>
  );
}

export function Inbox() {
  const list = useRef<HTMLDivElement>(null);
  const slots = useSlots(list, needs.value);
  const isOpen = chosen.value ?? slots.length > 0;
  useLayoutEffect(() => void (inboxIsOpen.value = isOpen), [isOpen]);
  // Going to a session brings its card into sight, but never by moving the cards under the pointer.
  useLayoutEffect(() => {
    const shown = view.value;
    if (shown.kind !== "focus" || list.current?.matches(":hover, :focus-within") !== false) return;
    const index = slots.findIndex(({ need, gap }) => !gap && need.session === shown.name);
    list.current.children[index]?.scrollIntoView({ block: "nearest" });
  }, [view.value]);
  if (!isOpen) return null;
  return (
    <aside class="inbox" aria-label="Needs you">
      <header>
        <h2>
          Needs you <span class="count">{needs.value.length}</span>
        </h2>
        <p role="alert">
          {missedClick.value && "Nothing was decided: the card had just moved. Click again."}
        </p>
        <IconButton icon="close" label="Close for now" onClick={() => (chosen.value = false)} />
      </header>
      <div class="cards" ref={list} aria-live="polite">
        {slots.map(({ need, gap }) =>
          gap ? (
            <p key={need.key} class="gap" style={{ height: `${gap.height}px` }}>
              No longer waiting
            </p>
          ) : (
            <NeedCard key={need.key} need={need} />
          ),
        )}
      </div>
      {!slots.length && <p class="nothing">Requests for approval and agents' questions appear here.</p>}
    </aside>
  );
}

function NeedCard({ need }: { need: Need }) {
  if (need.kind === "ask") return <AskCard need={need} question={need.question} />;
  if (need.kind === "approval") {
    const { held } = need;
    return "failure" in held ? (
      <FailedCard need={need} held={held} />
    ) : (
      <ApprovalCard need={need} held={held} />
    );
  }
  return (
    <Card need={need} label="Question in a terminal" badge={need.badge} state="asking">
      {() => <p class="message-text">{need.summary}</p>}
    </Card>
  );
}
