// The selected part's path in a recording or a plan: its verdict, and the files that it makes.

import { Box3, Vector3 } from "three";
import { STLLoader } from "three/addons/loaders/STLLoader.js";

import { type Extreme, PathFormat, type PathSummary } from "../generated/recordings_pb";
import { Arrangement, type FileChunk } from "../generated/scene_pb";
import { type Obstacle, StudyFile, type Verdict } from "../generated/studies_pb";
import { poll, recordings, scene, studies } from "../server/calls";
import { gather, save } from "../server/files";
import type { Bench } from "../stage/bench";
import { Planned } from "../stage/planned";
import { vector } from "../stage/pose";
import type { Replay } from "../stage/replay";
import { boundsOf } from "../stage/stage";
import { type Surface, SurfaceBuilder } from "../stage/surface";
import type { View } from "../view/view";
import { button, element, fill, fillFacts, make, margin, write } from "./dom";
import * as format from "./format";
import { attempt, explain, inform, withProgress } from "./notices";
import type { Player } from "./player";

const MOST_SPOTS = 6;
/** The most poses that a guide takes. */
const MOST_POSES = 256;

export class Study {
  private exported: { replay: Replay; summary: PathSummary } | undefined;
  /** The parts whose verdicts have been asked for, so that a failure is not repeated. */
  private asked = new WeakMap<Replay, Set<string>>();

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
    private readonly player: Player,
  ) {
    const deeds = {
      "export-csv": () =>
        bench.playback instanceof Planned ? this.download(StudyFile.TRACE) : this.export(PathFormat.CSV),
      "export-glb": () => this.export(PathFormat.GLB),
      report: () => this.download(StudyFile.REPORT),
      envelope: () => this.download(StudyFile.ENVELOPE),
      guide: () => this.guide(),
    };
    for (const [id, deed] of Object.entries(deeds)) button(id).onclick = () => attempt(deed);
    element("margin").onchange = () => (this.asked = new WeakMap());
    poll(300, () => this.judge());
    view.updates.splice(1, 0, () => this.measure());
  }

  refresh(): void {
    const { playback, selected } = this.bench;
    element("study").hidden = !playback;
    if (!playback) return;
    const [isPlan, hasPath] = [playback instanceof Planned, playback.request(selected) !== undefined];
    [button("export-glb").hidden, button("guide").hidden] = [isPlan, !isPlan];
    button("report").disabled = button("envelope").disabled = !hasPath;
    button("export-csv").disabled = isPlan && !hasPath;
    button("guide").disabled = !hasPath || !this.bench.may("edit");
    const verdict = playback.verdicts.get(selected);
    write(
      element("verdict"),
      verdict ? sentence(verdict) : hasPath ? "Measuring the path…" : "Select a part that moves.",
    );
    element("verdict").dataset.tone = verdict ? (verdict.passes ? "good" : "bad") : "none";
    const spots = verdict?.obstacles.slice(0, MOST_SPOTS) ?? [];
    fill(element("spots"), spots, () => spots.map((spot) => this.row(spot)));
    const { replay, summary } = this.exported ?? {};
    fillFacts(
      element("outcome"),
      replay === playback && summary && [summary.body, ""].includes(selected) ? factsOf(summary) : {},
    );
  }

  private row({ body, clearance, seconds, place, crosses }: Obstacle): Node {
    const note = `${crosses ? "crosses" : format.length(clearance)} at ${format.fixed(seconds, 2)} s`;
    const show = make("button", "row", make("span", "name", body), make("span", "note", note));
    show.title = "Show this tight spot";
    show.onclick = () => {
      const { playback, selected } = this.bench;
      this.player.stopAt((playback?.startOf(selected) ?? 0) + seconds + 1e-9);
      const size = this.bench.part ? boundsOf(this.bench.part).getSize(new Vector3()) : new Vector3();
      this.view.frame(new Box3().setFromCenterAndSize(vector(place), size));
    };
    return make("li", "", show);
  }

  /** Shows the clearance that the verdict has for the nearest time. */
  private measure(): void {
    const { playback, selected } = this.bench;
    if (!playback) return;
    const now = playback.seconds - playback.startOf(selected);
    const nearest = playback.verdicts.get(selected)?.nearest.findLast((it) => it.seconds <= now + 1e-6);
    this.bench.clearance = nearest && {
      distance: nearest.clearance,
      second: nearest.body,
      firstPoint: nearest.ownPlace,
      secondPoint: nearest.place,
    };
  }

  private async judge(): Promise<void> {
    const { playback, selected } = this.bench;
    if (!playback?.request(selected)) return;
    const asked = this.asked.get(playback) ?? new Set();
    if (asked.has(selected)) return;
    this.asked.set(playback, asked.add(selected));
    await this.study(StudyFile.UNSPECIFIED).catch(explain);
  }

  private study(kind: StudyFile, signal?: AbortSignal): Promise<File[]> {
    const { playback, selected, changed } = this.bench;
    const request = Object.assign(playback?.request(selected) ?? {}, { file: kind, minClearance: margin() });
    async function* pieces(): AsyncGenerator<FileChunk> {
      for await (const { verdict, file } of studies.studyPath(request, signal && { signal })) {
        if (verdict) playback?.verdicts.set(selected, verdict);
        if (file) yield file;
      }
      changed();
    }
    return gather(pieces());
  }

  private async download(kind: StudyFile): Promise<void> {
    const { playback, selected } = this.bench;
    const files = await withProgress("Studying the path", (progress) =>
      this.study(kind, progress.cancellable()),
    );
    files.forEach(save);
    if (kind === StudyFile.ENVELOPE && files[0]) playback?.envelopes.set(selected, await surfaceOf(files[0]));
    this.bench.changed();
  }

  private async export(kind: PathFormat): Promise<void> {
    const { playback: replay, part } = this.bench;
    if (!replay) return;
    const chunks = recordings.exportPath({ name: replay.name, body: part?.name ?? "", format: kind });
    const keep = (summary: PathSummary): unknown => (this.exported = { replay, summary });
    async function* pieces(): AsyncGenerator<FileChunk> {
      for await (const { summary, file } of chunks) {
        if (summary) keep(summary);
        if (file) yield file;
      }
    }
    (await withProgress("Measuring the path", () => gather(pieces()))).forEach(save);
  }

  /** Makes the planned way a fixture, which a device that holds the part feels. */
  private async guide(): Promise<void> {
    const { playback, part } = this.bench;
    const all = (playback instanceof Planned && part && playback.stepOf(part.name)?.keyframes) || [];
    if (!part || all.length === 0) return;
    const count = Math.min(all.length, MOST_POSES);
    const poses = Array.from(
      { length: count },
      (_, at) => all[Math.round((at * (all.length - 1)) / (count - 1))]?.pose ?? {},
    );
    const lever = (part.surface?.bounds.getSize(new Vector3()).length() ?? 0.04) / 2;
    if (!part.tool) await scene.arrangeScene({ arrangement: Arrangement.MAKE_TOOL, bodies: [part.name] });
    const tool = part.tool ?? part.name;
    const guide = {
      target: { case: "route", value: { poses, lever } },
      range: Math.max(0.02, lever),
    } as const;
    const fixture = {
      name: `way out: ${tool}`.slice(0, 120),
      tools: [tool],
      effect: { case: "guide", value: guide },
    } as const;
    await scene.editScene({
      edits: [{ edit: { case: "setFixture", value: { ...fixture, tools: [tool] } } }],
    });
    this.player.show(undefined);
    inform(
      `A device that attaches to the tool ${tool} is now guided along the green line. A mouse feels no force.`,
    );
  }
}

function sentence({ passes, summary }: Verdict): string {
  return `${passes ? "Pass" : "Fail"}: ${summary.replaceAll("`", "")}.`;
}

async function surfaceOf(file: File): Promise<Surface> {
  const corners = new STLLoader().parse(await file.arrayBuffer()).getAttribute("position");
  const builder = new SurfaceBuilder();
  builder.add({
    vertices: Array.from(corners.array),
    triangles: [...Array(corners.count).keys()],
    rounding: 0,
  });
  return builder.build();
}

function factsOf(path: PathSummary): Record<string, string | undefined> {
  const when = (extreme: Extreme | undefined, write: (value: number) => string): string | undefined =>
    extreme && `${write(extreme.value)} at ${format.fixed(extreme.seconds, 2)} s`;
  return {
    Part: path.body,
    Length: format.length(path.length),
    "Least clearance": when(path.leastClearance, format.length),
    "Nearest then": path.leastClearance?.other,
    "Peak contact force": when(path.peakContactForce, format.force),
    "Peak to a hand": path.peakForce?.value ? when(path.peakForce, format.force) : undefined,
  };
}
