// An asciicast, laid on a timeline with the long silences cut short.

import type { Run, Size } from "../daemon/types";

const LONGEST_SILENCE_S = 2;
const ECHO_S = 0.1;
const SAME_MOMENT_S = 1;

export interface Frame {
  /** Seconds into the playback. */
  at: number;
  /** Seconds since `startedAt`. */
  elapsed: number;
  kind: "o" | "r" | "m";
  data: string;
}

export interface Chapter {
  run: Run;
  /** The frame that marks its start. */
  first: number;
}

export class Recording {
  readonly size: Size;
  /** When the first of its sessions started. */
  readonly startedAt: number;
  readonly frames: Frame[] = [];
  readonly chapters: Chapter[] = [];
  /** Markers that are not commands: dropped output, gaps and withheld payloads. */
  readonly remarks: Frame[] = [];
  private readonly byNumber: Map<number, Chapter>;

  constructor(
    cast: string,
    readonly runs: Run[],
  ) {
    const [header = "{}", ...lines] = cast.split("\n").slice(0, -1);
    const { width, height, started_at } = JSON.parse(header) as Record<
      "width" | "height" | "started_at",
      number
    >;
    this.startedAt = started_at;
    this.size = { cols: width, rows: height };
    for (const line of lines) {
      const [elapsed, kind, data] = JSON.parse(line) as [number, Frame["kind"], string];
      const last = this.frames.at(-1) ?? { at: 0, elapsed: 0 };
      this.frames.push({
        at: last.at + Math.min(elapsed - last.elapsed, LONGEST_SILENCE_S),
        elapsed,
        kind,
        data,
      });
    }
    this.findChapters();
    this.byNumber = new Map(this.chapters.map((chapter) => [chapter.run.run, chapter]));
  }

  get length(): number {
    return this.frames.at(-1)?.at ?? 0;
  }

  chapterOf({ run }: Run): Chapter | undefined {
    return this.byNumber.get(run);
  }

  /** How many frames have been played by then. */
  countAt(at: number): number {
    let [low, high] = [0, this.frames.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.frames[middle]!.at <= at) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** To the end of a command, where its errors are, and never into the next. */
  countShowing({ run, first }: Chapter): number {
    const next = this.chapters.find((each) => each.first > first)?.first ?? this.frames.length;
    const end = this.frames[first]!.elapsed + (run.duration_s ?? Infinity) + ECHO_S;
    const later = this.frames.findIndex(({ elapsed }) => elapsed > end);
    return later < 0 ? next : Math.min(next, later);
  }

  /** A run's marker has its time and the start of its command. It is gone if its output was dropped. */
  private findChapters(): void {
    const unplaced = [...this.runs];
    this.frames.forEach((frame, first) => {
      if (frame.kind !== "m") return;
      const index = unplaced.findIndex(
        (run) =>
          Math.abs(run.started_at - this.startedAt - frame.elapsed) < SAME_MOMENT_S &&
          run.command.startsWith(frame.data),
      );
      if (index < 0) this.remarks.push(frame);
      else this.chapters.push({ run: unplaced.splice(0, index + 1).at(-1)!, first });
    });
  }
}
