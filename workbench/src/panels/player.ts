// Playing a recording or a plan, and scrubbing through it.

import type { Bench } from "../stage/bench";
import { Planned } from "../stage/planned";
import { Playback } from "../stage/playback";
import type { Replay } from "../stage/replay";
import type { View } from "../view/view";
import { button, element, write } from "./dom";
import * as format from "./format";
import { inform, withProgress } from "./notices";

export class Player {
  private readonly scrubber = element("scrubber", HTMLInputElement);
  /** While it plays: the page's time, in s, at which it would have begun. */
  private origin: number | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
  ) {
    button("play").onclick = () => this.setPlaying(this.origin === undefined);
    button("live").onclick = () => this.show(undefined);
    this.scrubber.oninput = () => this.stopAt(this.scrubber.valueAsNumber);
    view.updates.unshift(() => this.advance());
  }

  async open(name: string): Promise<void> {
    const label = `Loading ${name}`;
    const playback = await withProgress(label, (progress) =>
      Playback.load(name, this.bench.live, (share) => progress.show(label, share)),
    );
    if (playback.cutShort) inform(`${name} was cut short. It plays as far as it is whole.`);
    this.play(playback);
  }

  play(replay: Replay): void {
    this.show(replay);
    this.bench.select(replay.subject() ?? this.bench.selected);
    this.setPlaying(true);
  }

  stopAt(seconds: number): void {
    this.origin = undefined;
    this.seek(seconds);
  }

  refresh(): void {
    const { playback } = this.bench;
    element("player").hidden = !playback;
    if (!playback) return;
    write(button("play"), this.origin === undefined ? "Play" : "Pause");
    write(element("clock"), `${format.fixed(playback.seconds, 2)} / ${format.fixed(playback.duration, 2)} s`);
  }

  show(playback: Replay | undefined): void {
    const names = (): string => JSON.stringify([...this.bench.stage.parts.keys()].sort());
    const before = names();
    [this.bench.playback, this.bench.clearance, this.origin] = [playback, undefined, undefined];
    this.bench.marks = playback ? this.bench.marks : [];
    this.scrubber.max = String(playback?.duration ?? 0);
    if (playback instanceof Planned) {
      const paths = [...playback.parts.values()].flatMap((part) => playback.pathOf(part));
      this.view.frame(paths.reduce((box, point) => box.expandByPoint(point), this.view.extent()));
    } else if (names() !== before) {
      this.view.fit();
    }
    this.seek(0);
  }

  private setPlaying(playing: boolean): void {
    const { seconds = 0, duration = 0 } = this.bench.playback ?? {};
    this.origin = playing ? performance.now() / 1000 - (seconds < duration ? seconds : 0) : undefined;
    this.bench.changed();
  }

  /** Each drawing asks for the next, for as long as it plays. */
  private advance(): void {
    if (this.origin === undefined) return;
    const seconds = performance.now() / 1000 - this.origin;
    if (seconds >= (this.bench.playback?.duration ?? 0)) this.origin = undefined;
    this.seek(seconds);
  }

  private seek(seconds: number): void {
    const { bench } = this;
    const before = bench.playback instanceof Planned && bench.playback.subject();
    bench.playback?.seek(seconds);
    const moving = bench.playback instanceof Planned && bench.playback.subject();
    if (moving && moving !== before) bench.select(moving);
    this.scrubber.valueAsNumber = seconds;
    bench.changed();
  }
}
