// The plots of force and of tick time.

import uPlot from "uplot";

import { monitor, poll } from "../server/calls";
import type { Bench } from "../stage/bench";
import { vector } from "../stage/pose";
import type { Replay } from "../stage/replay";
import { CONTACT_COLOUR, HAND_COLOUR } from "../view/overlay";
import { dot, element, make, write } from "./dom";
import * as format from "./format";

const WINDOW_SECONDS = 10;
const HEIGHT = 104;

/** Times, and two series. */
type Table = [number[], number[], number[]];

class Plot {
  private readonly recent: Table = [[], [], []];
  private readonly readings = [make("b", ""), make("b", "")];
  private readonly chart: uPlot;
  /** The time that a line marks, in a recording. */
  private marked: number | undefined;
  /** Whether it shows nothing but zeros, which need not be drawn again. */
  private flat = false;

  /** The vertical axis reaches at least to `least`. */
  constructor(
    id: string,
    series: [label: string, colour: string][],
    least: number,
    private readonly decimals: number,
  ) {
    const holder = element(id);
    const axis = {
      stroke: "#94a0ae",
      font: "10px system-ui",
      grid: { stroke: "#262c35", width: 1 },
      ticks: { show: false },
      gap: 3,
    };
    const options: uPlot.Options = {
      width: holder.clientWidth,
      height: HEIGHT,
      padding: [6, 10, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false }, y: { range: (_chart, _low, high) => [0, Math.max(least, 1.1 * high)] } },
      axes: [
        {
          ...axis,
          size: 20,
          space: 44,
          values: (_chart, times) => times.map((time) => `${format.figure(time + 0).replace("-", "−")} s`),
        },
        { ...axis, size: 34, space: 22 },
      ],
      series: [{}, ...series.map(([, stroke]) => ({ stroke, width: 1.5, points: { show: false } }))],
      hooks: { draw: [(chart) => this.mark(chart)] },
    };
    this.chart = new uPlot(options, [[], [], []], holder);
    const key = series.map(([label, colour], index) =>
      make("span", "", dot(colour), `${label} `, this.readings[index] ?? ""),
    );
    holder.append(make("p", "", ...key));
    new ResizeObserver(() => this.chart.setSize({ width: holder.clientWidth, height: HEIGHT })).observe(
      holder,
    );
  }

  add(first: number, second: number): void {
    const now = performance.now() / 1000;
    const old = this.recent[0].findIndex((time) => time > now - WINDOW_SECONDS);
    [now, first, second].forEach((value, index) => {
      this.recent[index]?.splice(0, old < 0 ? Infinity : old);
      this.recent[index]?.push(value);
    });
  }

  showRecent(): void {
    const [times, ...series] = this.recent;
    const now = times.at(-1) ?? 0;
    const flat =
      series.every((values) => values.every((value) => value === 0)) &&
      now - (times[0] ?? now) > WINDOW_SECONDS - 1;
    if (flat && this.flat) return;
    [this.flat, this.marked] = [flat, undefined];
    this.show([times.map((time) => time - now), ...series], [-WINDOW_SECONDS, 0], times.length - 1);
  }

  showRecorded(table: Table, { seconds, duration }: Replay): void {
    [this.flat, this.marked] = [false, seconds];
    this.show(
      table,
      [0, duration],
      table[0].findLastIndex((time) => time <= seconds),
    );
  }

  private show(table: Table, [min, max]: [number, number], now: number): void {
    this.chart.setData(table, false);
    this.chart.setScale("x", { min, max });
    this.readings.forEach((reading, index) =>
      write(reading, format.fixed(table[index + 1]?.[now] ?? 0, this.decimals)),
    );
  }

  private mark(chart: uPlot): void {
    if (this.marked === undefined) return;
    chart.ctx.fillStyle = "#f0a050";
    chart.ctx.fillRect(
      chart.valToPos(this.marked, "x", true),
      chart.bbox.top,
      devicePixelRatio,
      chart.bbox.height,
    );
  }
}

export class Plots {
  private readonly force = new Plot(
    "force-plot",
    [
      ["Contact", CONTACT_COLOUR],
      ["To a hand", HAND_COLOUR],
    ],
    1,
    2,
  );
  private readonly tick = new Plot(
    "tick-plot",
    [
      ["Median", "#6fd39a"],
      ["99%", "#f0a050"],
    ],
    50,
    0,
  );
  private recorded: { playback: Replay; body: string; table: Table } | undefined;

  constructor(private readonly bench: Bench) {
    poll(250, async () => {
      if (!bench.live.connected) return;
      const { recentTickTime: recent, rateHz, missedTicks, exhaustedTicks } = await monitor.getStatus({});
      if (recent) this.tick.add(recent.p50Seconds * 1e6, recent.p99Seconds * 1e6);
      this.tick.showRecent();
      const counts = `${format.count(missedTicks)} missed · ${format.count(exhaustedTicks)} over budget`;
      write(element("ticks"), `${format.count(rateHz)} Hz · ${counts}`);
    });
  }

  /** Takes in the live forces. It is called for every change, so that a knock is not missed. */
  sample(): void {
    const { live, selected } = this.bench;
    const sent = live.devices.map((device) => vector(device.wrench?.force).length());
    this.force.add(live.forceOn(selected || (live.hands[0]?.body ?? "")).length(), Math.max(0, ...sent));
  }

  refresh(): void {
    const { playback, selected: body } = this.bench;
    this.sample();
    if (!playback) {
      this.recorded = undefined;
      this.force.showRecent();
      return;
    }
    if (this.recorded?.playback !== playback || this.recorded.body !== body) {
      this.recorded = { playback, body, table: playback.forces(body) };
    }
    this.force.showRecorded(this.recorded.table, playback);
  }
}
