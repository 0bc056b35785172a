// A recording with its controls. The page and the exported file share it.

import { useComputed } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Problem } from "../common/action";
import { IconButton } from "../common/controls";
import { clock, timeOfDay } from "../common/format";
import type { Run, Status } from "../daemon/types";
import { Commands } from "../panes/Commands";
import { Heading } from "../panes/Heading";
import { useScreen } from "../terminal/useScreen";
import { Player } from "./player";
import type { Recording } from "./recording";

export type About = Pick<Status, "name" | "target" | "user" | "host" | "reason">;

const SPEEDS = [1, 2, 4, 8];

interface ReplayProps {
  about: About;
  recording: Recording;
  caveat?: string;
  /** Why a button among `children` failed. */
  problem?: string;
  /** The run to show first, in place of the end. */
  opening?: Run;
  /** Loads a run that this recording lacks. */
  onMissing?: (run: Run) => void;
  children?: ComponentChildren;
}

export function Replay({ about, recording, caveat, problem, opening, onMissing, children }: ReplayProps) {
  const { chapters, frames } = recording;
  const player = useMemo(() => new Player(recording), []);
  const { element, searching } = useScreen(recording.size, (display) => {
    display.terminal.options.disableStdin = true;
    const detach = player.attach(display);
    if (opening && recording.chapterOf(opening)) jump(opening);
    return detach;
  });
  const current = useComputed(() => chapters.findLast(({ first }) => first < player.count.value)?.run);

  function jump(run: Run): void {
    const chapter = recording.chapterOf(run);
    if (!chapter) return onMissing?.(run);
    const count = recording.countShowing(chapter);
    player.seek(frames[count - 1]!.at, count);
  }

  const started = new Date(recording.startedAt * 1000).toLocaleString([], {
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
      <Problem text={problem} />
      <div class="body">
        {element}
        <Commands
          runs={recording.runs}
          canPick={(run) => Boolean(onMissing ?? recording.chapterOf(run))}
          current={current.value}
          onPick={jump}
        />
      </div>
      <Transport player={player} recording={recording} />
    </section>
  );
}

function Transport({ player, recording }: { player: Player; recording: Recording }) {
  const { at, count, playing, speed } = player;
  const { frames, length, startedAt } = recording;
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
