// A call that streams to the server, which gRPC-Web cannot carry. See docs/start/workbench.md.

import {
  create,
  type DescMessage,
  type DescMethodStreaming,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";

export interface Entrance {
  readonly address: string;
  token: string;
}

export interface Call<Input extends DescMessage> {
  send(message: MessageInitShape<Input>): void;
  /** Says that no more will be sent. */
  finish(): void;
  /** The bytes that have yet to leave. */
  backlog(): number;
  /** Settles with the call's status. */
  readonly ended: Promise<void>;
}

export function open<Input extends DescMessage, Output extends DescMessage>(
  { address, token }: Entrance,
  method: DescMethodStreaming<Input, Output>,
  hear: (message: MessageShape<Output>) => void,
): Promise<Call<Input>> {
  const url = `${address.replace(/^http/, "ws")}/${method.parent.typeName}/${method.name}`;
  const socket = new WebSocket(url, ["tangere.v1", ...(token ? [`bearer.${token}`] : [])]);
  socket.binaryType = "arraybuffer";
  const ended = new Promise<void>((resolve, reject) => {
    socket.onclose = () => reject(new ConnectError("the link to the server was lost", Code.Unavailable));
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data !== "string") {
        hear(fromBinary(method.output, new Uint8Array(data)));
        return;
      }
      const { code, message } = JSON.parse(data) as { code: Code | 0; message: string };
      if (code === 0) resolve();
      else reject(new ConnectError(message, code));
    };
  });
  const send = (data: Uint8Array<ArrayBuffer> | string): void => {
    if (socket.readyState === WebSocket.OPEN) socket.send(data);
  };
  return new Promise((resolve, reject) => {
    ended.catch(reject);
    socket.onopen = () =>
      resolve({
        send: (message) => send(toBinary(method.input, create(method.input, message))),
        finish: () => send("end"),
        backlog: () => socket.bufferedAmount,
        ended,
      });
  });
}
