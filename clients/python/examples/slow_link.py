"""Delays a port on this machine, to try a distant operator: `python slow_link.py 50061 50051`."""

import asyncio
import contextlib
import sys
import time

ONE_WAY_SECONDS = 0.1


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    waiting: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        while (item := await waiting.get())[1]:
            await asyncio.sleep(item[0] - time.monotonic())
            sink.write(item[1])
        sink.close()

    delivering = asyncio.create_task(deliver())
    with contextlib.suppress(ConnectionError):
        while data := await source.read(1 << 16):
            waiting.put_nowait((time.monotonic() + ONE_WAY_SECONDS, data))
    waiting.put_nowait((0, b""))
    await delivering


async def main(listen: int, server: int) -> None:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    listener = await asyncio.start_server(join, "127.0.0.1", listen)
    print("listening on port", listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


with contextlib.suppress(KeyboardInterrupt):
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
