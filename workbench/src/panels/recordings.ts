// Making recordings, and the list of them.

import type { Recording, RecordingList } from "../generated/recordings_pb";
import { poll, recordings } from "../server/calls";
import { gather, save } from "../server/files";
import type { Bench } from "../stage/bench";
import { button, element, fill, make, write } from "./dom";
import * as format from "./format";
import { attempt, complain, withProgress } from "./notices";

export function recordingsPanel(bench: Bench, play: (name: string) => Promise<void>): void {
  const record = button("record");
  let running = false;
  let reported = "";

  const row = ([name, about]: readonly [string, string]): Node => {
    const [open, download] = [make("button", "small", "Play"), make("button", "small", "MCAP")];
    open.onclick = () => attempt(() => play(name));
    download.title = "Download the recording";
    download.onclick = () =>
      attempt(async () => {
        const files = await withProgress(`Fetching ${name}`, () =>
          gather(recordings.downloadRecording({ name })),
        );
        files.forEach(save);
      });
    return make(
      "li",
      "",
      make("div", "row", make("span", "name", name), open, download),
      make("p", "note", about),
    );
  };

  const show = ({ recordings: all, latest }: RecordingList): void => {
    running = latest?.running ?? false;
    record.ariaPressed = String(running);
    write(record, running ? "Stop recording" : "Record");
    const failure = latest?.error ? `The recording ${latest.name} stopped: ${latest.error}` : "";
    if (failure && failure !== reported) complain(failure);
    reported = failure;
    const rows = all.filter((one) => !one.running).map((one) => [one.name, describe(one)] as const);
    fill(element("recordings"), rows, () => rows.map(row));
  };

  record.onclick = () =>
    attempt(async () => {
      await (running ? recordings.stopRecording({}) : recordings.startRecording({}));
      show(await recordings.listRecordings({}));
    });
  poll(1000, async () => {
    record.disabled = !bench.may("edit");
    if (bench.live.connected) show(await recordings.listRecordings({}));
  });
}

function describe({ scene, writtenSeconds, durationSeconds, bytes }: Recording): string {
  const date = new Date(1e3 * writtenSeconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const length = durationSeconds > 0 ? `${format.figure(durationSeconds)} s` : "";
  return [scene, date, length, format.bytes(bytes)].filter(Boolean).join(" · ");
}
