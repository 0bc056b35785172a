import type { ComponentChildren } from "preact";
import type { Status } from "../daemon/types";

interface HeadingProps {
  status: Pick<Status, "name" | "target" | "user" | "host"> & { forwards?: string[] | null };
  doing: string;
  title?: string;
  children?: ComponentChildren;
}

export function Heading({ status, doing, title, children }: HeadingProps) {
  const { name, target, user, host, forwards } = status;
  const login = user && `${user}@${host}`;
  return (
    <header class="heading">
      <i class="dot" />
      <div class="identity">
        <h2>{name}</h2>
        <span class="target" title={target}>
          {target}
        </span>
        {login && (
          <span class="login" title={`${login}, through ${target}`}>
            {login}
          </span>
        )}
      </div>
      <p class="doing" title={doing}>
        <span>{doing}</span>
        {title && <bdi>{title}</bdi>}
      </p>
      <div class="actions">{children}</div>
      {forwards && (
        <ul class="forwards" aria-label="Forwarded ports">
          {forwards.map((forward) => (
            <li key={forward}>{forward.replace(/^((?:\[.*?\]|[^:]*):\d+):/, "$1 → ")}</li>
          ))}
        </ul>
      )}
    </header>
  );
}
