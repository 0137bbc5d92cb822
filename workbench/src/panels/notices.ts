// Messages and progress, over the view.

import { Code, ConnectError } from "@connectrpc/connect";

import { element, make, write } from "./dom";

const NEWS_MILLISECONDS = 6000;
/** Work that is over sooner than this shows no bar. */
const QUIET_MILLISECONDS = 200;
const MOST_NOTICES = 3;

function post(message: string, tone: string): HTMLElement {
  const list = element("notices");
  const text = message.charAt(0).toUpperCase() + message.slice(1);
  const close = make("button", "small", "Close");
  const notice = make("div", "notice", make("span", "", text), close);
  notice.dataset.tone = tone;
  close.onclick = () => notice.remove();
  [...list.querySelectorAll(".notice")].reverse().forEach((old, age) => {
    if (age + 1 >= MOST_NOTICES || old.textContent === notice.textContent) old.remove();
  });
  list.append(notice);
  return notice;
}

export function inform(message: string): void {
  const notice = post(message, "good");
  setTimeout(() => notice.remove(), NEWS_MILLISECONDS);
}

/** It stays until it is closed. */
export function complain(message: string): void {
  post(message, "bad").role = "alert";
}

/** Closes the complaints, which a new link has made stale. */
export function forgetComplaints(): void {
  for (const notice of element("notices").querySelectorAll("[role=alert]")) notice.remove();
}

const PLAIN_CAUSES: Partial<Record<Code, string>> = {
  [Code.PermissionDenied]: "Your token does not allow that. Press Token to give another.",
  [Code.Unauthenticated]: "The server does not know your token. Press Token to give another.",
  [Code.Unavailable]: "The server cannot be reached.",
};

export function explain(error: unknown): void {
  const { code, rawMessage } = ConnectError.from(error);
  if (code !== Code.Canceled) complain(PLAIN_CAUSES[code] ?? rawMessage.replace(/`([^`]*)`/g, "“$1”"));
}

/** Runs what a user asked for, and shows why if it fails. */
export function attempt(action: () => Promise<unknown>): void {
  action().catch(explain);
}

export class Progress {
  private readonly label = make("span", "");
  private readonly bar = make("progress", "");
  private readonly notice = make("div", "", this.label, this.bar);
  private readonly timer = setTimeout(() => element("notices").append(this.notice), QUIET_MILLISECONDS);
  private readonly cancelled = new AbortController();

  /** Offers a way to cancel the work, which ends the signal. */
  cancellable(): AbortSignal {
    const cancel = make("button", "small", "Cancel");
    cancel.onclick = () => this.cancelled.abort();
    this.label.after(cancel);
    return this.cancelled.signal;
  }

  /** With no share, the bar only says that work goes on. */
  show(label: string, share?: number): void {
    write(this.label, label);
    if (share !== undefined && Number.isFinite(share)) this.bar.value = share;
    else this.bar.removeAttribute("value");
  }

  end(): void {
    clearTimeout(this.timer);
    this.notice.remove();
  }
}

export async function withProgress<Result>(
  label: string,
  work: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const progress = new Progress();
  progress.show(label);
  return work(progress).finally(() => progress.end());
}
