// One live session.

import { useSignalEffect } from "@preact/signals";
import { useRef, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { paneOf } from "../crew/panes";
import type { Session } from "../daemon/types";
import { perform, dialog, show, typeInto, view } from "../tab/state";
import { connect } from "../terminal/live";
import { sizeThatFits } from "../terminal/metrics";
import { useScreen } from "../terminal/useScreen";
import { activity } from "./activity";
import { Heading } from "./Heading";
import { AskBanner, KeyboardHolder } from "./Keyboard";
import { LiveCommands } from "./LiveCommands";

export function Pane({ session, alone }: { session: Session; alone: boolean }) {
  const { name } = session;
  const latest = useRef(session);
  latest.current = session;
  const [live, setLive] = useState(false);
  const [listChosen, setListChosen] = useState<boolean>();
  const listed = listChosen ?? (alone && !paneOf(name));
  const { element, display, searching } = useScreen(session, (opened) =>
    connect(opened, () => latest.current, setLive),
  );

  useSignalEffect(() => {
    if (typeInto.value !== name || !display.value) return;
    display.value.box.scrollIntoView({ block: "nearest" });
    display.value.terminal.focus();
    typeInto.value = undefined;
  });

  const fit = () =>
    display.value && void perform("Resize", { session: name, ...sizeThatFits(display.value.box) });
  const { state, text } = activity(session);
  return (
    <section
      class="pane"
      aria-label={name}
      data-session={name}
      data-state={state}
      data-live={live}
      style={{ "--member": paneOf(name)?.accent }}
    >
      <Heading
        status={session}
        doing={session.raw_stream ? `${text} (only Ctrl-C gets through)` : text}
        title={session.title}
      >
        <KeyboardHolder session={session} />
        {session.hold && <IconButton icon="fit" label="Fit the session to this pane" onClick={fit} />}
        <IconButton icon="search" label="Search" onClick={() => (searching.value = !searching.value)} />
        <IconButton icon="list" label="Commands" pressed={listed} onClick={() => setListChosen(!listed)} />
        {alone && <IconButton icon="history" label="Replay" onClick={() => show({ kind: "replay", name })} />}
        {view.value.kind === "grid" ? (
          <IconButton icon="expand" label="Focus" onClick={() => show({ kind: "focus", name })} />
        ) : (
          <IconButton icon="grid" label="Back to the grid" onClick={() => show({ kind: "grid" })} />
        )}
        <IconButton icon="close" label="End the session" onClick={() => (dialog.value = { stop: session })} />
      </Heading>
      <AskBanner session={session} />
      <div class="body">
        {element}
        {listed && <LiveCommands session={session} />}
      </div>
    </section>
  );
}
