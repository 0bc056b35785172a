import type { ComponentChildren } from "preact";
import { Icon } from "./controls";

export function Message({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <section class="message">
      <Icon name="logo" />
      <h2>{title}</h2>
      <p>{children}</p>
    </section>
  );
}
