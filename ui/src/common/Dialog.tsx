import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Problem, useAction } from "./action";

interface DialogProps {
  title: string;
  /** The label of the button that submits it. */
  action?: string;
  danger?: boolean;
  /** The dialog stays open until this has worked. */
  onSubmit?: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, action, danger, onSubmit, onClose, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const submitting = useAction();
  useLayoutEffect(() => element.current?.showModal(), []);
  useLayoutEffect(() => {
    element.current?.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
  }, [submitting.problem]);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement, event.submitter);
    if (onSubmit && (await submitting.run(() => onSubmit(form)))) element.current?.close();
  }
  /** Closing would call nothing off, and would hide a failure. A second Escape closes it all the same. */
  const awaitOutcome = (escape: Event) => submitting.busy && escape.preventDefault();
  /** The second click of a double click is no second wish. */
  const ignoreRepeat = (event: MouseEvent) =>
    event.detail > 1 && (event.target as Element).closest("button") && event.preventDefault();

  return (
    <dialog ref={element} aria-label={title} onCancel={awaitOutcome} onClose={onClose}>
      <form onSubmit={submit} onClick={ignoreRepeat} aria-busy={submitting.busy}>
        <h2>{title}</h2>
        {children}
        <Problem text={submitting.problem} />
        <footer>
          <button type="button" disabled={submitting.busy} onClick={() => element.current?.close()}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && <button class={danger ? "danger" : "primary"}>{action}</button>}
        </footer>
      </form>
    </dialog>
  );
}
