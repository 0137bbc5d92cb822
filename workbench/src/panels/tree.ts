// The product tree: the bodies, under the sub-assemblies that hold them.

import { Box3 } from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import { boundsOf, type Part } from "../stage/stage";
import type { View } from "../view/view";
import { dot, element, fill, make, write } from "./dom";
import * as format from "./format";

/** A list longer than this gets a filter, */
const SHORT_LIST = 12;
/** and one longer than this starts with its inner branches closed. */
const LONG_LIST = 60;
const byName = new Intl.Collator("en", { numeric: true });

class Branch {
  readonly branches = new Map<string, Branch>();
  readonly parts: Part[] = [];
  /** Of all the parts in it and below it. */
  readonly names: string[] = [];

  add(part: Part, [first, ...rest]: string[]): void {
    this.names.push(part.name);
    if (first === undefined) {
      this.parts.push(part);
      return;
    }
    const branch = this.branches.get(first) ?? new Branch();
    this.branches.set(first, branch);
    branch.add(part, rest);
  }
}

interface Row {
  item: HTMLElement;
  choose: HTMLButtonElement;
  show: HTMLInputElement;
  names: string[];
}

export class Tree {
  private readonly filter = element("filter", HTMLInputElement);
  /** The branches that the user has opened or closed, by their paths. */
  private readonly opened = new Map<string, boolean>();
  private rows: Row[] = [];

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
  ) {}

  refresh(): void {
    const { stage, chosen, hidden } = this.bench;
    const all = [...stage.parts.values()];
    this.filter.hidden = all.length <= SHORT_LIST;
    const wanted = this.filter.hidden ? "" : this.filter.value.trim().toLowerCase();
    const parts = all.filter((part) =>
      [part.name, ...branchOf(part)].some((it) => it.toLowerCase().includes(wanted)),
    );
    const key = [wanted, [...this.opened], parts.map((part) => [part.name, part.colour, kindOf(part)])];
    fill(element("bodies"), key, () => {
      const root = new Branch();
      for (const part of parts.sort((a, b) => byName.compare(a.name, b.name))) root.add(part, branchOf(part));
      this.rows = this.list(root, [], wanted !== "" || parts.length <= LONG_LIST);
      return this.rows.map(({ item }) => item);
    });
    for (const { choose, show, names } of this.rows) {
      const pressed = String(names.every((name) => chosen.has(name)));
      if (choose.ariaPressed !== pressed) choose.ariaPressed = pressed;
      const shown = names.filter((name) => !hidden.has(name)).length;
      [show.checked, show.indeterminate] = [shown > 0, shown > 0 && shown < names.length];
    }
    write(element("body-count"), format.count(all.length));
  }

  private list({ branches, parts }: Branch, path: string[], opensAll: boolean): Row[] {
    const sorted = [...branches].sort((a, b) => byName.compare(a[0], b[0]));
    const inner = sorted.flatMap(([name, branch]) => {
      const key = JSON.stringify([...path, name]);
      const isOpen = this.opened.get(key) ?? (opensAll || (path.length === 0 && branches.size === 1));
      const fold = make("button", "fold", isOpen ? "▾" : "▸");
      Object.assign(fold, { ariaLabel: `Open ${name}`, ariaExpanded: String(isOpen) });
      fold.onclick = () => {
        this.opened.set(key, !isOpen);
        this.refresh();
      };
      const label = [
        make("span", "name branch", name),
        make("span", "note", format.count(branch.names.length)),
      ];
      const row = this.row(name, branch.names, path.length, label);
      row.item.prepend(fold);
      return [row, ...(isOpen ? this.list(branch, [...path, name], opensAll) : [])];
    });
    const own = parts.map((part) => {
      const label = [dot(part.colour), make("span", "name", part.name), make("span", "note", kindOf(part))];
      const row = this.row(part.name, [part.name], path.length, label);
      row.choose.value = part.name;
      return row;
    });
    return [...inner, ...own];
  }

  private row(name: string, names: string[], depth: number, label: Node[]): Row {
    const { bench, view } = this;
    const choose = make("button", "choose", ...label);
    choose.title = `${name}\nDouble-click to zoom to it, and Ctrl-click to choose several`;
    choose.onclick = ({ ctrlKey, metaKey }) => {
      if (ctrlKey || metaKey) names.forEach((it) => bench.toggle(it));
      else bench.select(names[0] ?? "", names);
    };
    choose.ondblclick = () => {
      const parts = names.flatMap((it) => bench.stage.parts.get(it) ?? []);
      view.frame(parts.reduce((box, part) => box.union(boundsOf(part)), new Box3()));
    };
    const show = Object.assign(make("input", ""), {
      type: "checkbox",
      title: "Show",
      ariaLabel: `Show ${name}`,
    });
    show.onchange = () => {
      for (const it of names) bench.hidden[show.checked ? "delete" : "add"](it);
      bench.changed();
    };
    const item = make("li", "", choose, show);
    item.style.paddingLeft = `${Math.min(depth, 8) * 12}px`;
    return { item, choose, show, names };
  }
}

function branchOf(part: Part): string[] {
  return part.facts?.branch ?? [];
}

function kindOf({ motion, tool, soft }: Part): string {
  if (soft) return "soft";
  if (motion === Motion.STATIC) return "fixed";
  return motion === Motion.KINEMATIC ? "driven" : tool ? "tool" : "";
}
