// Asking the daemon, with the secret from the launch address.

import { recall, remember } from "../common/storage";

export class Refusal extends Error {
  readonly code: string;

  constructor({ code, message, hint }: { code: string; message: string; hint: string }) {
    super(hint ? `${message}; ${hint}` : message);
    this.code = code;
  }
}

export type Outcome<T> =
  { ok: true; result: T } | { ok: false; error: ConstructorParameters<typeof Refusal>[0] };

let offered: string | null = null;

function takeKeyFromAddress(): void {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  offered = key;
  history.replaceState(null, "", location.pathname);
}

takeKeyFromAddress();
addEventListener("hashchange", takeKeyFromAddress);

/** Trades the address's key for the lasting one. A wrong key never replaces a good one. */
export async function enter(): Promise<void> {
  if (offered === null) return;
  try {
    remember("key", await post<string>("enter", {}, offered));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  offered = null;
}

export function call<T = null>(verb: string, fields: object = {}): Promise<T> {
  return post<T>(verb, fields, recall("key") ?? "");
}

async function post<T>(verb: string, fields: object, key: string): Promise<T> {
  const response = await fetch(`api/${verb}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${encodeURIComponent(key)}` },
    body: JSON.stringify(fields),
  }).catch(() => {
    throw new Error("the daemon did not answer; once the page is live again, check whether this was done");
  });
  const outcome = (await response.json()) as Outcome<T>;
  if (!outcome.ok) throw new Refusal(outcome.error);
  return outcome.result;
}
