// Something that a person does, and whose failure is shown where they did it.

import { useSignal } from "@preact/signals";
import { IconButton } from "./controls";

export function useAction() {
  const underWay = useSignal<string[]>([]);
  const problem = useSignal("");

  /** Says whether it worked. While one is under way, as in a double click, another of its `kind` does nothing. */
  async function run(action: () => Promise<unknown>, kind = ""): Promise<boolean> {
    if (underWay.value.includes(kind)) return false;
    underWay.value = [...underWay.value, kind];
    const earlier = problem.value;
    try {
      await action();
      if (problem.value === earlier) problem.value = ""; // a later one is of another action
      return true;
    } catch (error) {
      problem.value = (error as Error).message;
      return false;
    } finally {
      underWay.value = underWay.value.filter((each) => each !== kind);
    }
  }
  const busy = underWay.value.length > 0;
  return { run, busy, problem: problem.value, clear: () => void (problem.value = "") };
}

export function Problem({ text, onDismiss }: { text?: string; onDismiss?: () => void }) {
  return text ? (
    <p class="problem" role="alert">
      <span>{text}</span>
      {onDismiss && <IconButton icon="close" label="Close this message" onClick={onDismiss} />}
    </p>
  ) : null;
}
