// The way from a request's card to a grant: one click shows the rule, and only a second one saves it.

import { useRef, useState } from "preact/hooks";
import { visible } from "../common/visible";
import { call } from "../daemon/requests";
import type { Grant, Scope } from "../daemon/types";
import { GrantTerms } from "./Grants";

interface Terms {
  scope?: Scope;
  seconds: number;
}

interface Props {
  id: string;
  steady: boolean;
  onGrant(terms: { scope: Scope; expires_at: number }): void;
}

const HOUR = 3600;
const TIMES = { "15 minutes": HOUR / 4, "1 hour": HOUR, "8 hours": 8 * HOUR, "7 days": 7 * 24 * HOUR };
const SCOPES = { session: "This session", site: "This site" };

export function AlwaysAllow({ id, steady, onGrant }: Props) {
  const [terms, setTerms] = useState<Terms>({ seconds: HOUR });
  const [shown, setShown] = useState<{ offer: Grant; terms: Terms } | { refusal: string } | null>(null);
  const latest = useRef(terms);

  async function show(wanted: Terms): Promise<void> {
    setTerms((latest.current = wanted));
    const answer = await call<Grant>("OfferGrant", { id, ...wanted }).then(
      (offer) => ({ offer, terms: wanted }),
      (error: Error) => ({ refusal: error.message }),
    );
    if (latest.current === wanted) setShown(answer);
  }

  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-disabled={!steady}
        aria-expanded={!!shown}
        onClick={() => (shown ? setShown(null) : show(terms))}
      >
        Always allow…
      </button>
      {shown && "refusal" in shown && (
        <div class="always" role="status">
          {visible(shown.refusal)}
        </div>
      )}
      {shown && "offer" in shown && (
        <div class="always" role="group" aria-label="Grant">
          <GrantTerms grant={shown.offer} />
          <select
            aria-label="Scope"
            value={terms.scope ?? shown.offer.scope}
            onChange={(event) => show({ ...terms, scope: event.currentTarget.value as Scope })}
          >
            {shown.offer.scopes.map((scope) => (
              <option value={scope}>{SCOPES[scope]}</option>
            ))}
          </select>
          <select
            aria-label="For how long"
            value={terms.seconds}
            onChange={(event) => show({ ...terms, seconds: Number(event.currentTarget.value) })}
          >
            {Object.entries(TIMES).map(([label, seconds]) => (
              <option value={seconds}>{label}</option>
            ))}
          </select>
          <button
            type="button"
            class="primary"
            disabled={shown.terms !== terms}
            aria-disabled={!steady || shown.terms !== terms}
            onClick={() => onGrant({ scope: shown.offer.scope, expires_at: shown.offer.expires_at })}
          >
            Grant and run
          </button>
        </div>
      )}
    </>
  );
}
