// One live session.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Problem, useAction } from "../common/action";
import { chord } from "../common/chords";
import { IconButton } from "../common/controls";
import { isNarrow, isTouch, isWide } from "../common/media";
import { paneOf } from "../crew/panes";
import { exportSession } from "../daemon/exports";
import { call } from "../daemon/requests";
import type { Session } from "../daemon/types";
import { dialog, inboxIsOpen, isOwn, noteTypingIn, show, typeInto, view } from "../tab/state";
import type { Display } from "../terminal/display";
import { connect, type Connection } from "../terminal/live";
import { sizeThatFits } from "../terminal/metrics";
import { useScreen } from "../terminal/useScreen";
import { activity } from "./activity";
import { Heading } from "./Heading";
import { KeyboardHolder, TouchKeys } from "./Keyboard";
import { LiveCommands } from "./LiveCommands";
import { Notices } from "./Notices";

const RESIZED_MS = 150;

export function Pane({ session, alone }: { session: Session; alone: boolean }) {
  const { name } = session;
  const latest = useRef(session);
  latest.current = session;
  const action = useAction();
  const [live, setLive] = useState(false);
  const [listChosen, setListChosen] = useState<boolean>();
  const hasRoom = alone && !isNarrow.value && (isWide.value || !inboxIsOpen.value);
  const listed = listChosen ?? (hasRoom && !paneOf(name));
  const connection = useRef<Connection>(null);
  const { element, display, searching } = useScreen(session, (opened) => {
    connection.current = connect(opened, () => latest.current, setLive);
    return connection.current.close;
  });

  // Before the next key can come, which a plain effect would be too late for.
  useLayoutEffect(() => {
    if (typeInto.value !== name || !display.value || dialog.value) return;
    display.value.box.closest(".pane")?.scrollIntoView({ block: "nearest" });
    display.value.viewport.showCursor();
    if (!isTouch.value) display.value.terminal.focus(); // there it would bring up the keyboard
    typeInto.value = undefined;
  }, [typeInto.value, dialog.value]);
  useLayoutEffect(() => {
    if (!session.asks.length || !display.value) return;
    display.value.viewport.showCursor();
    const isTyping = document.activeElement?.matches("input, textarea");
    if (!isTyping) display.value.box.closest(".pane")?.scrollIntoView({ block: "nearest" });
  }, [session.asks.map(({ message }) => message).join(), inboxIsOpen.value]);
  useFollowWindow(display.value, name, alone && isOwn(session));

  /** For the buttons after which a person goes on typing. */
  function send(verb: string, fields: object = {}): void {
    typeInto.value = name;
    void action.run(() => call(verb, { session: name, ...fields }), verb);
  }
  function resume(): void {
    connection.current?.resumeTyping();
    typeInto.value = name;
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (chord(event) === "handBack" && !session.asks.length) (event.preventDefault(), send("HandBack"));
  }
  const fit = () => display.value && send("Resize", sizeThatFits(display.value.box));
  const toggleList = () => (setListChosen(!listed), (typeInto.value = name));
  const save = () => ((typeInto.value = name), action.run(() => exportSession(name), "export"));
  const toGrid = () => (show({ kind: "grid" }), (typeInto.value = name));

  const { state, text } = activity(session);
  return (
    <section
      class="pane"
      aria-label={name}
      data-session={name}
      data-state={state}
      data-live={live}
      style={{ "--member": paneOf(name)?.accent }}
      onFocusIn={() => noteTypingIn(name)}
      onKeyDown={onKeyDown}
    >
      <Heading
        status={session}
        doing={session.raw_stream ? `${text} (only Ctrl-C gets through)` : text}
        title={session.title}
      >
        <KeyboardHolder session={session} send={send} />
        {(session.hold || !session.agent_driven) && (
          <IconButton minor icon="fit" label="Fit the session to this pane" onClick={fit} />
        )}
        <IconButton minor icon="search" label="Search" onClick={() => (searching.value = !searching.value)} />
        <IconButton minor icon="list" label="Commands" pressed={listed} onClick={toggleList} />
        {paneOf(name) && (
          <IconButton icon="diff" label="Changes" onClick={() => show({ kind: "diff", name })} />
        )}
        {alone && <IconButton icon="history" label="Replay" onClick={() => show({ kind: "replay", name })} />}
        {alone && <IconButton icon="download" label="Export" onClick={save} />}
        {view.value.kind === "grid" ? (
          <IconButton icon="expand" label="Focus" onClick={() => show({ kind: "focus", name })} />
        ) : (
          <IconButton icon="grid" label="Back to the grid" onClick={toGrid} />
        )}
        <IconButton
          icon="close"
          label={paneOf(name) ? "Dismiss the member" : "End the session"}
          onClick={() => (dialog.value = { kind: "stop", session })}
        />
      </Heading>
      <Problem text={action.problem} onDismiss={action.clear} />
      <Notices session={session} onResume={resume} />
      <div class="body">
        {element}
        {listed && <LiveCommands session={session} />}
      </div>
      {alone && isTouch.value && display.value && <TouchKeys display={display.value} />}
    </section>
  );
}

/** Keeps a session at the size of its pane. A hidden tab has no say, as another may be in use. */
function useFollowWindow(display: Display | null, session: string, follows: boolean): void {
  useEffect(() => {
    if (!display || !follows) return;
    let timer: number | undefined;
    function resize(): void {
      const { cols, rows } = sizeThatFits(display!.box);
      if (document.hidden || (cols === display!.terminal.cols && rows === display!.terminal.rows)) return;
      call("Resize", { session, cols, rows }).catch(() => {}); // the pane scrolls instead
    }
    const observer = new ResizeObserver(
      () => (clearTimeout(timer), (timer = setTimeout(resize, RESIZED_MS))),
    );
    observer.observe(display.box, { box: "border-box" });
    return () => (observer.disconnect(), clearTimeout(timer));
  }, [display, follows]);
}
