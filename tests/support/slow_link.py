"""A proxy on loopback that delays each request, and counts the requests and the bytes of the replies."""

import asyncio
import contextlib
import multiprocessing
import socket
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized


@dataclass(frozen=True)
class SlowLink:
    url: str
    requests: Synchronized
    received: Synchronized

    def reset(self):
        self.requests.value = 0
        self.received.value = 0


@contextlib.contextmanager
def slow_link(upstream, seconds=0.02):
    """It has a process of its own, so that it takes no time from the interpreter that is measured."""
    context = multiprocessing.get_context("spawn")
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        link = SlowLink(url, requests=context.Value("q"), received=context.Value("q"))
        port = int(upstream.rpartition(":")[2])
        process = context.Process(target=_serve, args=(listener, port, seconds, link), daemon=True)
        process.start()
        try:
            yield link
        finally:
            process.kill()
            process.join()


def _serve(listener, port, seconds, link):
    async def relay(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        was_answered = True

        async def pass_requests():
            nonlocal was_answered
            while sent := await from_client.read(1 << 20):
                if was_answered:
                    was_answered = False
                    link.requests.value += 1
                    await asyncio.sleep(seconds)
                to_server.write(sent)
                await to_server.drain()
            to_server.close()

        async def pass_replies():
            nonlocal was_answered
            while reply := await from_server.read(1 << 20):
                was_answered = True
                link.received.value += len(reply)
                to_client.write(reply)
                await to_client.drain()
            to_client.close()

        await asyncio.gather(pass_requests(), pass_replies(), return_exceptions=True)

    async def main():
        server = await asyncio.start_server(relay, sock=listener, backlog=512)
        await server.serve_forever()

    asyncio.run(main())
