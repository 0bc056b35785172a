// Agents' asks, and the notes that a person is writing in answer.

import { computed, signal } from "@preact/signals";
import { sessions } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { Ask } from "../daemon/types";
import { typeInto } from "../tab/state";

export interface Question {
  /** It goes by the words, since an agent that tires of waiting asks the same again under a new id. */
  key: string;
  session: string;
  ask: Ask;
  isOpen: boolean;
  note?: string;
  sending?: boolean;
  problem?: string;
}

/** Those that the person has begun to answer. They stay until the note is delivered or thrown away. */
const begun = signal<Record<string, Question>>({});

export const questions = computed((): Question[] => {
  const open = sessions.value.flatMap(({ id, name, asks }) =>
    asks.map((ask, index) => {
      const twins = asks.slice(0, index).filter(({ message }) => message === ask.message).length;
      const key = `${id} ${twins} ${ask.message}`;
      return { ...begun.value[key], key, session: name, ask, isOpen: true };
    }),
  );
  const left = Object.values(begun.value).filter(
    ({ key, note }) => note && !open.some((each) => each.key === key),
  );
  return [...open, ...left.map((each) => ({ ...each, isOpen: Boolean(each.sending) }))];
});

export function update(question: Question, changes: Partial<Question>): void {
  begun.value = { ...begun.value, [question.key]: { ...question, ...changes } };
}

export function discard({ key }: Question): void {
  begun.value = Object.fromEntries(Object.entries(begun.value).filter(([other]) => other !== key));
}

/** Hands the keyboard back, with the note, in answer to this ask alone. */
export async function answer(question: Question): Promise<void> {
  const { session, ask, note = "", sending, isOpen } = question;
  if (sending || !isOpen) return;
  update(question, { sending: true });
  typeInto.value = session;
  try {
    await call("HandBack", { session, ask: ask.id, note });
    discard(question);
  } catch (error) {
    update(question, { problem: (error as Error).message });
  }
}
