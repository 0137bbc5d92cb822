// Adding mesh files, chosen or dropped on the page.

import { Code, ConnectError } from "@connectrpc/connect";
import { Box3, Vector3 } from "three";

import { Motion } from "../generated/bodies_pb";
import { Arrangement, type Mesh } from "../generated/scene_pb";
import { Order } from "../generated/spatial_pb";
import { scene } from "../server/calls";
import type { Bench } from "../stage/bench";
import { plainPoint, type Point } from "../stage/pose";
import { ask, button, element } from "./dom";
import { attempt, explain, inform, withProgress } from "./notices";
import { boxOf, Offer } from "./offer";

const FRICTION = 0.2;

export function meshesPanel(bench: Bench): void {
  const [input, main] = [element("file", HTMLInputElement), element("view").parentElement];
  const role = element("add-role", HTMLSelectElement);
  /** Those of the open dialog, which files that are dropped meanwhile join. */
  let offers: Offer[] = [];
  const review = (): void => {
    button("add-accept").disabled = offers.some((it) => it.isBusy) || !offers.some((it) => it.mesh);
  };
  const settings = (): { guessBeside: number; keepParts: boolean } => ({
    guessBeside: Math.max(...bench.live.bounds().getSize(new Vector3())),
    keepParts: role.value === "apart",
  });
  role.onchange = () => offers.forEach((it) => it.send());

  async function decide(): Promise<void> {
    const isAccepted = await ask("add-dialog");
    const decided = offers;
    offers = [];
    const [occupied, chosenRole] = [bench.live.bounds(), role.value];
    const isBeside = element("add-place", HTMLSelectElement).value === "beside";
    for (const { mesh, stem } of isAccepted ? decided : []) {
      if (!mesh) continue;
      const place = isBeside ? beside(occupied, boxOf(mesh)) : new Vector3();
      occupied.union(boxOf(mesh).translate(place));
      bench.adding = true;
      await withProgress(`Adding ${stem}`, () => add(bench, mesh, stem, chosenRole, plainPoint(place))).catch(
        explain,
      );
    }
    await Promise.all(decided.map((it) => it.withdraw()));
  }

  const offer = (files: FileList | null | undefined): void => {
    if (!files?.length || button("add").disabled) return;
    const isFirst = offers.length === 0;
    if (isFirst) {
      element("add-apart", HTMLOptionElement).disabled = bench.live.hasTissue;
      role.value = bench.live.hasTissue ? "part" : "apart";
    }
    offers.push(...[...files].map((file) => new Offer(file, settings, review)));
    element("add-files").replaceChildren(...offers.map(({ row }) => row));
    review();
    if (isFirst) attempt(decide);
  };
  button("add").onclick = () => input.click();
  input.onchange = () => {
    offer(input.files);
    input.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    main?.classList.toggle("dropping", !button("add").disabled);
  });
  addEventListener("dragleave", () => main?.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    main?.classList.remove("dropping");
    offer(event.dataTransfer?.files);
  });
}

async function add(bench: Bench, mesh: Mesh, stem: string, role: string, position: Point): Promise<void> {
  if (role === "apart") {
    await scene.arrangeScene({ arrangement: Arrangement.ADD_LOOSE, mesh: mesh.name, position });
    inform(
      mesh.parts > 1 ? `Added the ${mesh.parts} parts of ${stem}. The largest is fixed.` : `Added ${stem}.`,
    );
    return;
  }
  // Somebody else may take a name at any moment, so the server is the judge.
  for (let copy = 1; ; copy++) {
    const name = copy === 1 ? stem : `${stem}-${copy}`;
    const body = {
      name,
      surface: { case: "mesh", value: mesh.name },
      motion: role === "fixed" ? Motion.STATIC : Motion.DYNAMIC,
      pose: { position },
      material: { friction: FRICTION },
      ...(role === "part" && { tool: Order.FIRST }),
    } as const;
    try {
      await scene.editScene({ edits: [{ edit: { case: "addBody", value: body } }] });
      bench.select(name);
      inform(`Added ${name}.`);
      return;
    } catch (error) {
      if (ConnectError.from(error).code !== Code.AlreadyExists) throw error;
    }
  }
}

/** The shift that sets a box down clear of the scene, a little above its bottom. */
function beside(scene: Box3, box: Box3): Vector3 {
  if (scene.isEmpty()) return new Vector3();
  const gap = 0.1 * Math.min(scene.getSize(new Vector3()).length(), box.getSize(new Vector3()).length());
  const middle = scene.getCenter(new Vector3()).sub(box.getCenter(new Vector3()));
  return new Vector3(
    scene.max.x + gap - box.min.x,
    middle.y,
    Math.max(middle.z, scene.min.z + gap - box.min.z),
  );
}
