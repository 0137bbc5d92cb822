// Asking the server for a way out.

import { Motion } from "../generated/bodies_pb";
import type { PlanOutcome } from "../generated/studies_pb";
import { studies } from "../server/calls";
import type { Bench } from "../stage/bench";
import { Planned } from "../stage/planned";
import type { Replay } from "../stage/replay";
import { button, confirm, margin } from "./dom";
import * as format from "./format";
import { attempt, complain, withProgress } from "./notices";

/** A part that has not come out by itself in this long is likely to need others taken off first. */
const ALONE_SECONDS = 20;
const WHOLE_SECONDS = 180;

/** Gives the function that brings the buttons up to date. */
export function plannerPanel(bench: Bench, play: (plan: Replay) => void): () => void {
  let isBusy = false;

  const search = (body: string, clearWay: boolean): Promise<PlanOutcome> =>
    withProgress("Looking for a way", async (progress) => {
      const request = {
        body,
        clearWay,
        minClearance: margin(),
        seconds: clearWay ? WHOLE_SECONDS : ALONE_SECONDS,
      };
      for await (const news of studies.plan(request, { signal: progress.cancellable() })) {
        if (news.outcome) return news.outcome;
        const tried = news.poses > 0 ? `: ${format.count(news.poses)} poses` : "";
        progress.show(
          `Looking for a way for ${news.body}${tried}`,
          news.total > 1 ? news.done / news.total : undefined,
        );
      }
      throw new Error("the server ended the search");
    });

  async function plan(body: string, clearWay: boolean): Promise<void> {
    bench.marks = [];
    const { steps, failure, blockers } = await search(body, clearWay);
    bench.marks = blockers.flatMap(({ place }) => place ?? []);
    bench.changed();
    const obstacles = [...new Set(blockers.map(({ obstacle }) => obstacle))];
    const isLoose = (name: string): boolean => bench.live.parts.get(name)?.motion === Motion.DYNAMIC;
    if (failure && !clearWay && obstacles.some(isLoose)) {
      const question = `No way out was found for ${body}: it meets ${obstacles.slice(0, 6).join(", ")}. Find which parts must come off first?`;
      if (await confirm(question)) await plan(body, true);
      return;
    }
    if (failure) complain(failure.replace(/`([^`]*)`/g, "“$1”"));
    if (steps.length > 0)
      play(new Planned(body ? `a way out for ${body}` : "the disassembly", steps, bench.live));
  }

  const begin = (body: string): void => {
    isBusy = true;
    attempt(() => plan(body, body === "").finally(() => (isBusy = false)));
  };
  button("find-way").onclick = () => begin(bench.selected);
  button("take-apart").onclick = () => begin("");

  return () => {
    const { part, playback, live } = bench;
    const loose = [...live.parts.values()].filter((it) => it.motion === Motion.DYNAMIC && !it.soft);
    button("find-way").hidden = playback !== undefined || !part || !loose.includes(part);
    button("take-apart").hidden = playback !== undefined || loose.length < 2;
    button("find-way").disabled = button("take-apart").disabled = isBusy || !bench.may("touch");
  };
}
