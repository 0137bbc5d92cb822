// One file in the dialog that adds them: it is sent, and its size is shown.

import { ConnectError } from "@connectrpc/connect";
import { Box3, Vector3 } from "three";

import type { Mesh } from "../generated/scene_pb";
import { scene } from "../server/calls";
import { upload } from "../server/files";
import { vector } from "../stage/pose";
import { make, write } from "./dom";
import * as format from "./format";

const UNITS = ["mm", "cm", "m", "um", "in", "ft"];

/** Files are sent one at a time, since the server takes only a few at once. */
let sending = Promise.resolve();

export class Offer {
  /** The file's name without its ending, as the server takes it. */
  readonly stem: string;
  readonly row: HTMLElement;
  mesh: Mesh | undefined;
  isBusy = true;
  private readonly units = make(
    "select",
    "",
    new Option("Its own unit", ""),
    ...UNITS.map((it) => new Option(it)),
  );
  private readonly note = make("p", "note");
  /** Keeps its upload apart from anybody else's of the same name. */
  private readonly suffix = `~${Math.random().toString(36).slice(2, 10)}`;
  private readonly name: string;
  private turn = 0;
  private isKept = false;

  constructor(
    private readonly file: File,
    private readonly settings: () => { guessBeside: number; keepParts: boolean },
    private readonly changed: () => void,
  ) {
    const [, stem = file.name, ending = ""] = /^(.*)\.([^.]{0,10})$/s.exec(file.name) ?? [];
    this.stem =
      Array.from(stem.replace(/\p{Cc}/gu, " ").trim())
        .slice(0, 100)
        .join("") || "part";
    this.name = `${this.stem}.${ending.replace(/\W/g, "")}${this.suffix}`;
    this.units.ariaLabel = `Unit of ${file.name}`;
    this.units.onchange = () => this.send();
    this.note.role = "status";
    this.row = make("li", "", make("div", "row", make("b", "name", file.name), this.units), this.note);
    this.send();
  }

  send(): void {
    const turn = ++this.turn;
    [this.mesh, this.isBusy] = [undefined, true];
    write(this.note, "Waiting");
    this.changed();
    sending = sending.then(() => (turn === this.turn ? this.measure(turn) : undefined));
  }

  /** Takes the mesh off the server. */
  async withdraw(): Promise<void> {
    this.turn++;
    await sending;
    if (this.isKept) await scene.deleteMesh({ name: this.name });
  }

  private async measure(turn: number): Promise<void> {
    let mesh, text;
    try {
      const settings = { ...this.settings(), name: this.name, units: this.units.value };
      mesh = await upload(this.file, settings, (share) =>
        write(this.note, share < 1 ? `Sending: ${Math.floor(100 * share)}%` : "Reading"),
      );
      this.isKept = true;
      text = describe(mesh, this.units.value);
    } catch (error) {
      text = ConnectError.from(error).rawMessage.replace(this.suffix, "");
    }
    if (turn !== this.turn) return;
    [this.mesh, this.isBusy] = [mesh, false];
    write(this.note, text);
    this.changed();
  }
}

export function boxOf(mesh: Mesh): Box3 {
  return new Box3(vector(mesh.boundsMin), vector(mesh.boundsMax));
}

function describe(mesh: Mesh, chosen: string): string {
  const { parts, guessedUnits, declaredUnits } = mesh;
  const size = `${parts > 1 ? `Its ${format.count(parts)} parts measure` : "It measures"} ${format.size(boxOf(mesh).getSize(new Vector3()))}`;
  if (guessedUnits) return `${size}, if the file is in ${guessedUnits}. It does not say.`;
  return chosen && declaredUnits && chosen !== declaredUnits
    ? `${size}, but the file says that it is in ${declaredUnits}.`
    : `${size}.`;
}
