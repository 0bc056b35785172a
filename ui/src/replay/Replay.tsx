// A recording with its controls. The page and the exported file share it.

import { useComputed } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { IconButton } from "../common/controls";
import { clock, timeOfDay } from "../common/format";
import type { Run, Status } from "../daemon/types";
import { Commands } from "../panes/Commands";
import { Heading } from "../panes/Heading";
import { useScreen } from "../terminal/useScreen";
import { Player } from "./player";
import type { Recording } from "./recording";

export type About = Pick<Status, "name" | "target" | "user" | "host" | "started_at" | "reason">;

const SPEEDS = [1, 2, 4, 8];

interface ReplayProps {
  about: About;
  recording: Recording;
  caveat?: string;
  children?: ComponentChildren;
}

export function Replay({ about, recording, caveat, children }: ReplayProps) {
  const { chapters, frames } = recording;
  const player = useMemo(() => new Player(recording), []);
  const { element, searching } = useScreen(recording.size, (display) => {
    display.terminal.options.disableStdin = true;
    return player.attach(display);
  });
  const current = useComputed(() => chapters.findLast(({ first }) => first < player.count.value)?.run);

  function jump(run: Run): void {
    const count = recording.countShowing(chapters.find((each) => each.run === run)!);
    player.seek(frames[count - 1]!.at, count);
  }

  const started = new Date(about.started_at * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "long",
  });
  return (
    <section class="pane replay" aria-label={`Replay of ${about.name}`} data-state="ended">
      <Heading status={about} doing={`Started ${started}${about.reason ? ` · ended: ${about.reason}` : ""}`}>
        <IconButton icon="search" label="Search" onClick={() => (searching.value = !searching.value)} />
        {children}
      </Heading>
      {caveat && <p class="remark">{caveat}</p>}
      <div class="body">
        {element}
        <Commands runs={chapters.map(({ run }) => run)} current={current.value} onPick={jump} />
      </div>
      <Transport player={player} recording={recording} startedAt={about.started_at} />
    </section>
  );
}

function Transport({
  player,
  recording,
  startedAt,
}: {
  player: Player;
  recording: Recording;
  startedAt: number;
}) {
  const { at, count, playing, speed } = player;
  const { frames, length } = recording;
  const place = (seconds: number) => ({ left: `${(100 * seconds) / (length || 1)}%` });
  const remark = recording.remarks.findLast((each) => each.at <= at.value);
  return (
    <footer class="transport">
      <IconButton
        icon={playing.value ? "pause" : "play"}
        label={playing.value ? "Pause" : "Play"}
        onClick={() => (playing.value ? player.pause() : player.play())}
      />
      <div class="timeline">
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={clock(at.value)}
          max={length}
          step="any"
          value={at.value}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            player.seek(length - valueAsNumber < 0.001 ? length : valueAsNumber)
          }
        />
        {recording.chapters.map(({ run, first }) => (
          <i
            key={first}
            data-state={run.exit_code === 0 ? "idle" : "failed"}
            style={place(frames[first]!.at)}
          />
        ))}
      </div>
      <span>{`${clock(at.value)} / ${clock(length)}`}</span>
      <time title="The time of day. Playback cuts long silences short.">
        {timeOfDay(startedAt + (frames[count.value - 1]?.elapsed ?? 0))}
      </time>
      <button
        class="quiet"
        title="Speed"
        onClick={() => (speed.value = SPEEDS[(SPEEDS.indexOf(speed.value) + 1) % SPEEDS.length]!)}
      >
        {speed.value}×
      </button>
      {remark && <p class="remark">{`${timeOfDay(startedAt + remark.elapsed)}: ${remark.data}`}</p>}
    </footer>
  );
}
