"""Calls to a server, whose failures become `Error`s."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from ._convert import read_error
from ._credentials import Credentials, Remote
from ._feedback import Error

M = TypeVar("M", bound=Message)


class Calls:
    def __init__(self, address: str, credentials: Credentials | None) -> None:
        self._remote = Remote(address, credentials or Credentials())
        self._channel = self._remote.channel()

    def close(self) -> None:
        self._channel.close()

    def stream(self, method: str, requests: Iterable[Message], reply: type[M]) -> Iterator[M]:
        """On the wire, a single message is a stream of one. Leaving the loop ends the call."""
        start: Any = self._channel.stream_stream(
            f"/tangere.v1.{method}", lambda it: it.SerializeToString(), reply.FromString
        )
        call = start(iter(requests), metadata=self._remote.metadata)
        try:
            yield from call
        except grpc.RpcError:
            raise self._error(call.code(), call.details()) from None
        finally:
            call.cancel()

    def one(self, method: str, request: Message, reply: type[M]) -> M:
        [answer] = self.stream(method, [request], reply)
        return answer

    def _error(self, code: grpc.StatusCode, message: str) -> Error:
        if code is grpc.StatusCode.UNAVAILABLE:
            message = f"cannot reach {self._remote.address}: {message}; {self._remote.advice()}"
        return read_error(code.value[0], message)
