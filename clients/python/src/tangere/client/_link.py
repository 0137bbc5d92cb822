"""The threads that own the socket, and make the link again when it is lost."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import grpc

from . import _convert, _wire
from ._credentials import Remote
from ._feedback import (
    Attached,
    Declined,
    Disconnected,
    Error,
    ErrorKind,
    Event,
    Feedback,
    Grabbed,
    Reason,
    Reconnected,
    Released,
)
from ._watchdog import CUTOFF

# Just over the time after which the server gives up on a silent device and frees its tool, in s.
PATIENCE = 6.0
# How long a closing link waits for the server to free the tool.
FAREWELL = 0.5
# The most requests that wait to be sent, and events that wait to be read.
BACKLOG = 64


class News(NamedTuple):
    """The newest word from the server."""

    feedback: Feedback
    heard: float
    # The last sample that the server answered, and whether this is that answer.
    answered: int = 0
    prompted: bool = False
    lost: Reason | None = None


class _Stream:
    """One `Couple` call, on a connection of its own."""

    def __init__(
        self, remote: Remote, requests: Callable[["_Stream"], Iterator[_wire.CoupleRequest]]
    ) -> None:
        self.attached = False
        self.over = False
        self._remote = remote
        self._heard = time.perf_counter()
        self._channel = remote.channel()
        self._call = self._channel.stream_stream(
            "/tangere.v1.Haptics/Couple",
            _wire.CoupleRequest.SerializeToString,
            _wire.CoupleResponse.FromString,
        )(requests(self), metadata=remote.metadata)

    def receive(self) -> _wire.CoupleResponse:
        try:
            response: _wire.CoupleResponse = next(self._call)
        except StopIteration:
            raise Error("the server ended the stream") from None
        except grpc.RpcError:
            code, message = self._call.code(), self._call.details()
            if code is grpc.StatusCode.CANCELLED:
                message = f"{self._remote.address} was silent for {PATIENCE:g} s"
            elif code is grpc.StatusCode.UNAVAILABLE and not self.attached:
                message = f"cannot reach {self._remote.address}: {message}; {self._remote.advice()}"
            raise _convert.read_error(code.value[0], message) from None
        self._heard = time.perf_counter()
        return response

    def time_left(self) -> float:
        return self._heard + PATIENCE - time.perf_counter()

    def cancel(self) -> None:
        self._call.cancel()

    def close(self) -> None:
        self._channel.close()


class Link:
    """All that passes between the device's loop and the network.

    `changed` guards it, and is never held across a call into gRPC.
    """

    def __init__(self, remote: Remote, attach: _wire.Attach) -> None:
        self.changed = threading.Condition()
        self.sample: _wire.DeviceSample | None = None
        self.requests: deque[_wire.CoupleRequest] = deque()
        self.paused = False
        self.events: deque[Event] = deque(maxlen=BACKLOG)
        self.news = News(Feedback(reasons=(Reason.AWAITING_POSE,)), time.perf_counter())
        self._remote, self._attach = remote, attach
        self._grabbed: str | None = None
        self._closed = threading.Event()
        self._stream: _Stream | None = None
        threading.Thread(target=self._time_out, name="tangere-timeout", daemon=True).start()
        try:
            stream, self.attached = self._open()
        except BaseException:
            self._closed.set()
            raise
        self._thread = threading.Thread(
            target=self._run, args=(stream,), name="tangere-link", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        with self.changed:
            self._closed.set()
            self.changed.notify_all()
        self._thread.join(FAREWELL)
        if stream := self._stream:
            stream.cancel()

    def _time_out(self) -> None:
        """gRPC has no limit on the wait for one message, so this cancels a silent call."""
        while not self._closed.wait(CUTOFF):
            if (stream := self._stream) and stream.time_left() < 0:
                stream.cancel()

    def _open(self) -> tuple[_Stream, Attached]:
        stream = self._stream = _Stream(self._remote, self._outgoing)
        try:
            while not (response := stream.receive()).HasField("attached"):
                pass
        except BaseException:
            self._end(stream)
            raise
        with self.changed:
            self._turn_down_requests()
            stream.attached = True
            self.changed.notify_all()
        return stream, _convert.read_attached(response.attached)

    def _end(self, stream: _Stream) -> None:
        with self.changed:
            stream.over, self._stream = True, None
            self.changed.notify_all()
        stream.close()

    def _outgoing(self, stream: _Stream) -> Iterator[_wire.CoupleRequest]:
        """gRPC asks for the next request once it has sent the last, so a sample is never stale."""
        yield _wire.CoupleRequest(attach=self._attach)
        paused = False
        while True:
            with self.changed:
                if stream.over or self._closed.is_set():
                    return
                if stream.attached and paused != self.paused:
                    paused = self.paused
                    request = _wire.CoupleRequest(pause=_wire.PauseDevice(paused=paused))
                # A grab or a recentring applies to the pose that was given before it.
                elif stream.attached and self.sample is not None:
                    request, self.sample = _wire.CoupleRequest(sample=self.sample), None
                elif stream.attached and self.requests:
                    request = self.requests.popleft()
                else:
                    self.changed.wait()
                    continue
            yield request

    def _run(self, stream: _Stream | None) -> None:
        while stream:
            try:
                while True:
                    self._hear(stream.receive())
            except Error as error:
                self._end(stream)
                stream = self._recover(error)

    def _hear(self, response: _wire.CoupleResponse) -> None:
        if response.HasField("feedback"):
            message = response.feedback
            feedback = _convert.read_feedback(message)
            # A stream's last wrench is a sudden zero, and the watchdog's fade is gentler.
            if feedback and Reason.STREAM_ENDING not in feedback.reasons:
                prompted = not message.unsolicited
                self._publish(News(feedback, time.perf_counter(), message.sequence, prompted))
        elif event := _convert.read_event(response):
            if isinstance(event, Grabbed | Released):
                self._grabbed = event.body if isinstance(event, Grabbed) else None
            self.events.append(event)

    def _publish(self, news: News) -> None:
        with self.changed:
            self.news = news
            self.changed.notify_all()

    def _report(self, reason: Reason) -> None:
        self._publish(self.news._replace(prompted=False, lost=reason))

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self._closed.is_set() or condition())

    def _recover(self, error: Error) -> _Stream | None:
        if self._grabbed is not None:
            self.events.append(Released(self._grabbed, requested=False))
            self._grabbed = None
        told = None
        while not self._closed.is_set():
            # Sending the same again would be refused again, so that waits for the driver's word.
            refused = error.kind is ErrorKind.INVALID
            if refused or str(error) != told:
                self.events.append(Disconnected(error))
            told = str(error)
            if refused:
                self._report(Reason.REFUSED)
                self._wait_for(self._turn_down_requests)
            self._report(Reason.DISCONNECTED)
            # A new stream starts from zero force, which must not cut the fade short.
            self._closed.wait(CUTOFF)
            # A loop that has stopped must not hold a tool.
            self.sample = None
            self._wait_for(lambda: self.sample is not None)
            if self._closed.is_set():
                break
            try:
                stream, attached = self._open()
            except Error as failure:
                error = failure
            else:
                self.events.append(Reconnected(attached))
                return stream
        return None

    def _turn_down_requests(self) -> bool:
        """Declines what was asked without a link. Says whether a fault was to be cleared."""
        kinds = [request.WhichOneof("request") for request in self.requests]
        self.requests.clear()
        error = Error("there was no link to the server; ask again once there is")
        self.events.extend(Declined(error) for kind in kinds if kind in ("grab", "recentre"))
        return "clear_fault" in kinds
