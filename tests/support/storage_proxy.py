"""A proxy on loopback that makes a test's storage server fail."""

import contextlib
import http.client
import http.server
from typing import NamedTuple

from tests.support.services import web_server


class Refusal(NamedTuple):
    status: int
    # S3's name for the error.
    code: str


@contextlib.contextmanager
def storage_proxy(upstream, refuse, reply_headers=lambda path: {}, seen=None):
    """Pass requests on to the server, unless `refuse(method, path)` gives a Refusal. Yields the proxy's URL.

    Each request's headers are added to the list `seen`.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if seen is not None:
                seen.append(self.headers)
            refusal = refuse(self.command, self.path)
            if refusal:
                content = f"<Error><Code>{refusal.code}</Code><Message>{refusal.code}</Message></Error>"
                self.reply(refusal.status, {}, content.encode())
                return
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            with contextlib.closing(http.client.HTTPConnection(upstream.removeprefix("http://"))) as connection:
                connection.request(self.command, self.path, body, headers)
                response = connection.getresponse()
                self.reply(response.status, dict(response.getheaders()) | reply_headers(self.path), response.read())

        def reply(self, status, headers, content):
            headers = {name.title(): value for name, value in headers.items()}
            headers.setdefault("Content-Length", len(content))
            self.send_response_only(status)
            for name, value in headers.items():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_GET = do_PUT = do_HEAD = do_DELETE = do_POST = relay

        def log_message(self, *arguments):
            pass

    with web_server(Handler) as url:
        yield url
