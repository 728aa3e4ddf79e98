"""The socket to the engine: one JSON object on each line, with many calls under way in each direction."""

import asyncio
import dataclasses
import datetime
import enum
import itertools
import json
import os
import socket
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ._errors import UsageError, from_wire, to_wire

Message = dict[str, Any]
Function = Callable[[Any], Awaitable[Any]]

RUN = 0
"""The number of the function that is the workflow itself, and of its invocation."""

invocation: ContextVar[int] = ContextVar("invocation", default=RUN)
"""The engine's call that this task serves. It tells the engine which element or step a request belongs to."""


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON; give text, numbers, lists and dicts")


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def encode(message: Message) -> bytes:
    """A message as a line."""
    return _encoder.encode(message).encode() + b"\n"


class Link:
    """Whatever is sent in one turn of the event loop leaves in one write."""

    _current: "Link | None" = None

    def __init__(self, connection: socket.socket, run: Function) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._numbers = itertools.count(RUN + 1)
        self._functions: dict[int, Function] = {RUN: run}
        self._requests: dict[int, asyncio.Future[Message]] = {}
        self._invocations: dict[int, asyncio.Task[None]] = {}
        self._outbox: deque[bytes] = deque()
        self._will_flush = False
        self._inbox: deque[Message] = deque()
        self._partial = bytearray()
        # Held while the socket is in use, because a blocking request may come from any thread.
        self._lock = threading.Lock()
        self._closed = asyncio.Event()

    @classmethod
    def current(cls) -> "Link":
        """The link of the run in progress."""
        if cls._current is None:
            raise UsageError("no run is in progress; call this from `run`, and start that with `cairn run`")
        return cls._current

    @classmethod
    def is_open(cls) -> bool:
        """Whether this process may talk to the engine."""
        return cls._current is not None

    @classmethod
    def _forget(cls) -> None:
        cls._current = None

    async def serve(self) -> None:
        """Answers the engine until it closes the socket."""
        Link._current = self
        os.register_at_fork(after_in_child=Link._forget)
        self._loop.add_reader(self._connection, self._on_readable)
        await self._closed.wait()

    @contextmanager
    def offering(self, *functions: Function) -> Iterator[list[int]]:
        """Lets the engine invoke the functions by the numbers given."""
        numbers = [next(self._numbers) for _ in functions]
        self._functions.update(zip(numbers, functions, strict=True))
        try:
            yield numbers
        finally:
            for number in numbers:
                del self._functions[number]

    async def request(self, operation: str, operands: object) -> Any:
        """Asks the engine, and lets other tasks run meanwhile."""
        number = next(self._numbers)
        self._send(_request(number, operation, operands))
        answer = self._requests[number] = self._loop.create_future()
        try:
            return _outcome(await answer)
        except asyncio.CancelledError:
            self._send(encode({"cancel": number}))
            raise
        finally:
            del self._requests[number]

    def request_now(self, operation: str, operands: object) -> Any:
        """Asks the engine for something that it answers at once, and waits."""
        number = next(self._numbers)
        line = _request(number, operation, operands)
        answer = None
        with self._lock:
            self._outbox.append(line)
            self._write()
            while answer is None:
                for message in self._read(0):
                    if message.get("answer") == number:
                        answer = message
                    else:
                        self._inbox.append(message)
        if self._inbox:
            self._loop.call_soon_threadsafe(self._dispatch)
        return _outcome(answer)

    def _send(self, line: bytes) -> None:
        self._outbox.append(line)
        if not self._will_flush:
            self._will_flush = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._will_flush = False
        with self._lock:
            if Link.is_open():
                self._write()

    def _write(self) -> None:
        self._connection.sendall(b"".join([self._outbox.popleft() for _ in range(len(self._outbox))]))

    def _read(self, flags: int) -> list[Message]:
        received = self._connection.recv(1 << 16, flags)
        if not received:
            raise ConnectionResetError("the engine has closed the run")
        lines, newline, rest = received.rpartition(b"\n")
        if not newline:
            self._partial += rest
            return []
        whole, self._partial = self._partial + lines, bytearray(rest)
        messages: list[Message] = json.loads(b"[" + whole.replace(b"\n", b",") + b"]")
        return messages

    def _on_readable(self) -> None:
        try:
            with self._lock:
                self._inbox.extend(self._read(socket.MSG_DONTWAIT))
        except BlockingIOError:
            return
        except ConnectionError:
            self._loop.remove_reader(self._connection)
            self._forget()
            self._closed.set()
        self._dispatch()

    def _dispatch(self) -> None:
        while self._inbox:
            message = self._inbox.popleft()
            if "answer" in message:
                answer = self._requests.get(message["answer"])
                if answer and not answer.done():
                    answer.set_result(message)
            elif "invoke" in message:
                if function := self._functions.get(message["function"]):
                    serving = self._serve_invocation(message["invoke"], function, message["argument"])
                    self._invocations[message["invoke"]] = self._loop.create_task(serving)
            elif task := self._invocations.pop(message["cancel"], None):
                task.cancel()

    async def _serve_invocation(self, number: int, function: Function, argument: object) -> None:
        invocation.set(number)
        try:
            line = encode({"answer": number, "value": await function(argument)})
        except BaseException as error:
            line = encode({"answer": number, "fault": to_wire(error, ends_the_run=number == RUN)})
        if self._invocations.pop(number, None):
            self._send(line)


def _request(number: int, operation: str, operands: object) -> bytes:
    return encode({"request": number, "within": invocation.get(), "value": {operation: operands}})


def _outcome(answer: Message) -> Any:
    if "fault" in answer:
        raise from_wire(answer["fault"])
    return answer["value"]
