// Making and finding elements. Whatever passes through here stays text.

export function element(id: string): HTMLElement;
export function element<Kind extends Element>(id: string, kind: new () => Kind): Kind;
export function element(id: string, kind: new () => Element = HTMLElement): Element {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no #${id}`);
}

export function button(id: string): HTMLButtonElement {
  return element(id, HTMLButtonElement);
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function dot(colour: string): HTMLElement {
  const made = make("span", "dot");
  made.style.setProperty("--dot", colour);
  return made;
}

/** Leaves text that is the same alone, so that it can be selected. */
export function write(target: Element, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

const shown = new WeakMap<Element, string>();

/** Fills an element afresh only if `data` has changed, so that focus and clicks are not lost. */
export function fill<Data>(target: Element, data: Data, children: (data: Data) => Node[]): void {
  const key = JSON.stringify(data);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  target.replaceChildren(...children(data));
}

export function fillFacts(target: Element, facts: Record<string, string | undefined>): void {
  const pair = ([term, text]: [string, string | undefined]): Node[] =>
    text === undefined ? [] : [make("dt", "", term), make("dd", "", text)];
  fill(target, Object.entries(facts), (entries) => entries.flatMap(pair));
}

/** Shows a dialog, and gives the value of the button that closed it, or nothing for Escape. */
export function ask(id: string): Promise<string> {
  const dialog = element(id, HTMLDialogElement);
  dialog.showModal();
  return new Promise((resolve) => {
    // The `close` event comes a frame late, by when the dialog may be open for another question.
    dialog.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      resolve(event.submitter?.getAttribute("value") ?? "");
    };
    dialog.onclose = () => {
      if (!dialog.open) resolve("");
    };
  });
}

export async function confirm(question: string): Promise<boolean> {
  write(element("question"), question);
  return (await ask("confirm-dialog")) === "yes";
}

/** The clearance that plans and verdicts are to keep, in m. */
export function margin(): number {
  return Math.max(0, element("margin", HTMLInputElement).valueAsNumber || 0) / 1e3;
}
