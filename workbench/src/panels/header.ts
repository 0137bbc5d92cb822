// The top bar: the scene, the link, and what can be done to the whole scene.

import { entrance, scene, useToken } from "../server/calls";
import { save, sceneFile } from "../server/files";
import type { Bench } from "../stage/bench";
import { ask, button, confirm, element, fill, write } from "./dom";
import * as format from "./format";
import { attempt, withProgress } from "./notices";

export class Header {
  private readonly choice = element("scenes", HTMLSelectElement);

  constructor(private readonly bench: Bench) {
    button("pause").onclick = () => attempt(() => scene.pauseScene({ paused: !bench.live.paused }));
    button("reset").onclick = () =>
      attempt(async () => (await this.mayLose("Resetting", [])) && scene.resetScene({}));
    button("download").onclick = () =>
      attempt(async () =>
        save(await withProgress("Saving the scene", () => sceneFile(bench.list?.chosen ?? "scene"))),
      );
    button("change-token").onclick = () =>
      attempt(async () => {
        if (await askForToken("It is kept until this tab is closed.")) bench.live.reconnect();
      });
    this.choice.onchange = () => {
      const name = this.choice.value;
      // It shows the new name once the server has made the change.
      this.showChosen();
      this.choice.blur();
      attempt(() => this.choose(name));
    };
    // In a closed list, a letter or an arrow would start another scene at once.
    this.choice.onkeydown = (event) => {
      const isPlain = !event.altKey && !event.ctrlKey && !event.metaKey;
      if (isPlain && !["Tab", "Enter", " ", "Escape"].includes(event.key)) event.preventDefault();
    };
  }

  /** Asks which scene is running, and says whether that is news. */
  async relist(): Promise<boolean> {
    const list = await scene.listScenes({});
    const changed = list.chosen !== this.bench.list?.chosen;
    this.bench.list = list;
    fill(
      this.choice,
      list.scenes.map(({ name }) => name),
      (names) => names.map((name) => new Option(name, name)),
    );
    this.showChosen();
    return changed;
  }

  refresh(): void {
    const { bench } = this;
    const [text, tone] = status(bench);
    write(element("link"), text);
    element("link").dataset.tone = tone;
    write(button("pause"), bench.live.paused ? "Resume" : "Pause");
    element("summary").hidden = bench.playback !== undefined;
    button("change-token").hidden = !entrance.token && bench.list?.role === "edit";
    button("download").disabled = bench.playback !== undefined || !bench.live.connected;
    for (const control of [this.choice, ...["pause", "reset", "add"].map(button)]) {
      control.disabled = bench.playback !== undefined || !bench.may("edit");
    }
  }

  /** Asks before anybody's work is lost, or anything of the other `losses` happens. */
  private async mayLose(deed: string, losses: string[]): Promise<boolean> {
    const { hasWork } = await scene.listScenes({});
    const work = "drops what has been added, changed or moved in this scene, by you or by anyone else";
    const all = [...losses, ...(hasWork ? [work] : [])];
    return (
      all.length === 0 || confirm(`${deed} ${all.join(", and ")}.${hasWork ? " Download keeps a copy." : ""}`)
    );
  }

  private async choose(name: string): Promise<void> {
    const holders = this.bench.live.devices
      .filter(({ tool }) => tool)
      .map(({ label }) => label || "a device");
    if (
      await this.mayLose(
        `Starting ${name}`,
        holders.length > 0 ? [`disconnects ${holders.join(" and ")}`] : [],
      )
    ) {
      await withProgress(`Starting ${name}`, () => scene.chooseScene({ name }));
    }
  }

  private showChosen(): void {
    const { list } = this.bench;
    const chosen = list?.scenes.find(({ name }) => name === list.chosen);
    this.choice.value = chosen?.name ?? "";
    write(element("summary"), chosen?.summary ?? "");
    document.title = `${chosen?.name ?? "Workbench"} · Tangere`;
  }
}

function status({ live, playback, list }: Bench): [text: string, tone: string] {
  if (playback) return [`Playing ${playback.name}`, "wary"];
  if (!live.connected) return [list ? "Reconnecting" : "Connecting", "bad"];
  if (live.isSilent) return ["The server is not answering", "bad"];
  const role = list?.role === "watch" ? " · watching only" : list?.role === "touch" ? " · no editing" : "";
  return [
    `${live.paused ? "Paused" : "Live"} · ${format.fixed(live.seconds, 0)} s${role}`,
    live.paused ? "wary" : "good",
  ];
}

/** Says whether one was given. */
export async function askForToken(cause: string): Promise<boolean> {
  const input = element("token", HTMLInputElement);
  write(element("token-cause"), cause);
  input.value = "";
  const given = (await ask("token-dialog")) !== "";
  if (given) useToken(input.value.trim());
  return given;
}
