// Files to and from the server.

import { zipSync } from "fflate";

import { type FileChunk, type Mesh, Scene } from "../generated/scene_pb";
import { entrance, scene, sleep } from "./calls";
import { open } from "./socket";

const CHUNK_BYTES = 1 << 17;
const MOST_UNSENT_BYTES = 4 << 20;

/** `progress` is told the share that has been sent. */
export async function upload(
  file: File,
  settings: { name: string; units: string; guessBeside: number; keepParts: boolean },
  progress: (share: number) => void,
): Promise<Mesh> {
  const replies: Mesh[] = [];
  const call = await open(entrance, Scene.method.uploadMesh, (mesh) => replies.push(mesh));
  for (let sent = 0; sent === 0 || sent < file.size; sent += CHUNK_BYTES) {
    const data = new Uint8Array(await file.slice(sent, sent + CHUNK_BYTES).arrayBuffer());
    call.send({ ...settings, format: extension(file), data });
    while (call.backlog() > MOST_UNSENT_BYTES) await Promise.race([call.ended, sleep(5)]);
    progress(Math.min(1, (sent + CHUNK_BYTES) / file.size));
  }
  call.finish();
  await call.ended;
  if (!replies[0]) throw new Error("the server did not answer");
  return replies[0];
}

function extension(file: File): string {
  return /\.([^.]*)$/.exec(file.name)?.[1]?.toLowerCase() ?? "";
}

/** Joins a stream's chunks into its files. */
export async function gather(chunks: AsyncIterable<FileChunk>): Promise<File[]> {
  const pieces = new Map<string, Uint8Array<ArrayBuffer>[]>();
  for await (const { name, data } of chunks) {
    const file = pieces.get(name) ?? [];
    file.push(data.slice());
    pieces.set(name, file);
  }
  return [...pieces].map(([name, data]) => new File(data, name));
}

/** The running scene as one file: TOML if that is all of it, or else a ZIP with its meshes. */
export async function sceneFile(name: string): Promise<File> {
  const files = await gather(scene.saveScene({}));
  if (files.length === 1) return new File(files, `${name}.toml`);
  const entries: Record<string, Uint8Array> = {};
  for (const file of files) entries[file.name] = new Uint8Array(await file.arrayBuffer());
  return new File([zipSync(entries, { level: 1 }).slice()], `${name}.zip`);
}

export function save(file: File): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = file.name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
