// Something that a person does, and whose failure is shown where they did it.

import { useSignal } from "@preact/signals";
import { IconButton } from "./controls";

export function useAction() {
  const busy = useSignal(false);
  const problem = useSignal("");

  /** Says whether it worked. While one is under way, as in a double click, another does nothing. */
  async function run(action: () => Promise<unknown>): Promise<boolean> {
    if (busy.value) return false;
    busy.value = true;
    try {
      await action();
      problem.value = "";
    } catch (error) {
      problem.value = (error as Error).message;
    }
    busy.value = false;
    return !problem.value;
  }
  return { run, busy: busy.value, problem: problem.value, clear: () => void (problem.value = "") };
}

export function Problem({ text, onDismiss }: { text?: string; onDismiss?: () => void }) {
  return text ? (
    <p class="problem" role="alert">
      <span>{text}</span>
      {onDismiss && <IconButton icon="close" label="Close this message" onClick={onDismiss} />}
    </p>
  ) : null;
}
