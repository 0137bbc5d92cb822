// The server's services, over gRPC-Web.

import { createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";

import { Monitor } from "../generated/monitor_pb";
import { Recordings } from "../generated/recordings_pb";
import { Scene } from "../generated/scene_pb";
import { Studies } from "../generated/studies_pb";
import type { Entrance } from "./socket";

const TOKEN_KEY = "tangere-token";

/** The token lasts as long as the tab, and is never put in an address. */
export const entrance: Entrance = {
  address: new URL(".", location.href).href.replace(/\/$/, ""),
  token: sessionStorage.getItem(TOKEN_KEY) ?? "",
};

export function useToken(token: string): void {
  entrance.token = token;
  sessionStorage.setItem(TOKEN_KEY, token);
}

const authorise: Interceptor = (next) => (request) => {
  if (entrance.token) request.header.set("authorization", `Bearer ${entrance.token}`);
  return next(request);
};

const transport = createGrpcWebTransport({ baseUrl: entrance.address, interceptors: [authorise] });

export const scene = createClient(Scene, transport);
export const monitor = createClient(Monitor, transport);
export const recordings = createClient(Recordings, transport);
export const studies = createClient(Studies, transport);

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Repeats a question, one at a time, while the page shows. The watch reports a lost link. */
export function poll(milliseconds: number, ask: () => Promise<void>): void {
  void (async () => {
    for (;;) {
      try {
        if (!document.hidden) await ask();
      } catch {
        await sleep(2000);
      }
      await sleep(milliseconds);
    }
  })();
}
