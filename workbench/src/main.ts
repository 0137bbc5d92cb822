// Joins the live scene, the view, the inputs and the panels.

import { Code } from "@connectrpc/connect";

import { Device } from "./input/device";
import { Headset } from "./input/headset";
import { Mouse } from "./input/mouse";
import { arrangePanel } from "./panels/arrange";
import { devicesPanel } from "./panels/devices";
import { button, element, write } from "./panels/dom";
import * as format from "./panels/format";
import { askForToken, Header } from "./panels/header";
import { inspectorPanel } from "./panels/inspector";
import { jointsPanel } from "./panels/joints";
import { meshesPanel } from "./panels/meshes";
import { attempt, complain, forgetComplaints, Progress } from "./panels/notices";
import { plannerPanel } from "./panels/planner";
import { Player } from "./panels/player";
import { Plots } from "./panels/plots";
import { recordingsPanel } from "./panels/recordings";
import { Study } from "./panels/study";
import { toolsPanel } from "./panels/tools";
import { Tree } from "./panels/tree";
import { entrance } from "./server/calls";
import { Bench } from "./stage/bench";
import { followClearance } from "./stage/clearance";
import { Live } from "./stage/live";
import { View } from "./view/view";
import { VIEWS } from "./view/viewport";

const REFRESH_MILLISECONDS = 100;

function start(): void {
  let progress: Progress | undefined;
  /** The bodies that were there when the view was last fitted. */
  let framed = new Set<string>();

  /** Once all has loaded, takes in a new scene or a body that this page added. */
  function reframe(): void {
    const parts = [...live.parts.values()];
    if (bench.playback || parts.some((part) => !part.surface)) return;
    if (framed.size === 0) {
      view.fit(VIEWS.usual);
      bench.select(parts.find((part) => part.tool)?.name ?? "");
    } else if (bench.adding && parts.some(({ name }) => !framed.has(name))) {
      bench.select(parts.find(({ name }) => !framed.has(name))?.name ?? "");
      view.fit();
    }
    framed = new Set(live.parts.keys());
  }

  const live = new Live({
    changed() {
      plots.sample();
      if (!bench.playback) view.redraw();
    },
    described() {
      attempt(async () => {
        if (await header.relist()) {
          for (const names of [framed, bench.hidden]) names.clear();
          [bench.section, bench.marks, bench.adding] = [undefined, [], false];
        }
        reframe();
      });
    },
    loading(done, total) {
      progress ??= new Progress();
      progress.show(`Loading ${format.count(total)} triangles`, done / total);
      if (done < total) return;
      progress.end();
      progress = undefined;
      reframe();
    },
    found: forgetComplaints,
    async lost({ code, rawMessage }) {
      if (code === Code.Unauthenticated || code === Code.PermissionDenied) {
        await askForToken(
          entrance.token
            ? `The last one was refused: ${rawMessage}`
            : "This server needs one. Ask whoever runs it.",
        );
      } else if (code === Code.ResourceExhausted) {
        complain(rawMessage);
      }
    },
  });
  const bench = new Bench(live, () => view.redraw());
  const view = new View(element("view", HTMLCanvasElement), bench);
  const [header, plots, player] = [new Header(bench), new Plots(bench), new Player(bench, view)];
  const [tree, study] = [new Tree(bench, view), new Study(bench, view, player)];
  const panels = [
    arrangePanel(bench),
    inspectorPanel(bench),
    plannerPanel(bench, (plan) => player.play(plan)),
    devicesPanel(bench),
    jointsPanel(bench),
    toolsPanel(bench, view),
  ];
  meshesPanel(bench);
  recordingsPanel(bench, (name) => player.open(name));
  followClearance(bench);
  new Mouse(bench, view, new Device(bench, "Workbench mouse", complain));

  const headset = new Headset(bench, view, complain);
  button("vr").onclick = () => attempt(() => headset.toggle());
  attempt(async () => (button("vr").hidden = !(await Headset.isPresent())));

  setInterval(() => {
    if (document.hidden) return;
    for (const refresh of panels) refresh();
    for (const panel of [header, plots, player, tree, study]) panel.refresh();
    write(button("vr"), view.renderer.xr.isPresenting ? "Leave VR" : "Enter VR");
  }, REFRESH_MILLISECONDS);
  void live.follow();
}

try {
  start();
} catch (error) {
  complain(`The workbench cannot start; it needs a browser with WebGL 2 turned on. ${String(error)}`);
}
