"""A chat-completions server on loopback that costs next to nothing. It prints its port.

Usage: model.py DELAY_SECONDS CHUNKS
"""

import asyncio
import json
import re
import sys

LENGTH = re.compile(rb"\ncontent-length: *(\d+)", re.IGNORECASE)


def reply(chunks: int) -> bytes:
    """A streamed `{"label": "a…"}`, with one more letter in each further chunk."""
    pieces = ['{"label": "', *["a"] * chunks, '"}'] if chunks > 1 else ['{"label": "a"}']
    events: list[object] = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    events.append({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": chunks}})
    body = ("".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n").encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class Connection(asyncio.Protocol):
    def __init__(self, response: bytes, delay: float) -> None:
        self.response, self.delay, self.pending = response, delay, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.pending += data
        head, separator, body = self.pending.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if separator and length and len(body) >= int(length[1]):
            self.pending = b""
            if self.delay:
                asyncio.get_running_loop().call_later(self.delay, self.transport.write, self.response)
            else:
                self.transport.write(self.response)


async def main(delay: float, chunks: int) -> None:
    response = reply(chunks)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(response, delay), "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1]), int(sys.argv[2])))
