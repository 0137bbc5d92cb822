// What can be done to the chosen parts.

import { Motion } from "../generated/bodies_pb";
import { Arrangement } from "../generated/scene_pb";
import { scene } from "../server/calls";
import type { Bench } from "../stage/bench";
import type { Part } from "../stage/stage";
import { button, confirm } from "./dom";
import { attempt, withProgress } from "./notices";

/** Gives the function that brings the buttons up to date. */
export function arrangePanel(bench: Bench): () => void {
  const { live } = bench;
  const chosen = (): Part[] =>
    [...bench.chosen].flatMap((name) => live.parts.get(name) ?? []).filter((it) => !it.soft);
  const count = (motion: Motion): number => chosen().filter((part) => part.motion === motion).length;
  const actions: [id: string, Arrangement, suits: () => boolean][] = [
    ["free", Arrangement.FREE, () => count(Motion.STATIC) > 0],
    ["fix", Arrangement.FIX, () => count(Motion.DYNAMIC) > 0],
    ["group", Arrangement.GROUP, () => count(Motion.DYNAMIC) > 1],
    [
      "ungroup",
      Arrangement.UNGROUP,
      () => live.joints.length > 0 && chosen().some((it) => live.groupOf(it).length > 1),
    ],
    ["home", Arrangement.SEND_HOME, () => chosen().some((part) => part.facts?.home)],
    ["remove", Arrangement.REMOVE, () => chosen().length > 0],
    ["undo", Arrangement.UNDO, () => bench.list?.canUndo === true],
  ];

  async function arrange(arrangement: Arrangement): Promise<unknown> {
    const whole =
      arrangement === Arrangement.SEND_HOME ? chosen().flatMap((it) => live.groupOf(it)) : chosen();
    const bodies = arrangement === Arrangement.UNDO ? [] : [...new Set(whole.map(({ name }) => name))];
    if (!live.hasTissue)
      return withProgress("Rearranging", () => scene.arrangeScene({ arrangement, bodies }));
    const edits = bodies.map((body) => ({ edit: { case: "removeBody", value: { body } } }) as const);
    return (
      (await confirm("In a scene with tissue, removing cannot be undone.")) && scene.editScene({ edits })
    );
  }

  for (const [id, arrangement] of actions) button(id).onclick = () => attempt(() => arrange(arrangement));
  button("isolate").onclick = () => {
    bench.hidden.clear();
    for (const name of bench.stage.parts.keys()) if (!bench.chosen.has(name)) bench.hidden.add(name);
    bench.changed();
  };
  button("show-all").onclick = () => {
    bench.hidden.clear();
    bench.changed();
  };

  return () => {
    for (const [id, arrangement, suits] of actions) {
      const isPossible = !bench.playback && (!live.hasTissue || arrangement === Arrangement.REMOVE);
      button(id).hidden = !isPossible || !suits();
      button(id).disabled = !bench.may("edit");
    }
    button("show-all").hidden = bench.hidden.size === 0;
  };
}
