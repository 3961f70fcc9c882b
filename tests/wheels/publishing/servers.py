"""Indexes on loopback: a real pypiserver, and a front that can misbehave."""

import contextlib
import threading
from wsgiref import simple_server

import pypiserver

USER, PASSWORD = "release-bot", "s3cr3t/p@ss"


class _Quiet(simple_server.WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


class Server:
    """Serves `application`, except where `intercept(request)` returns a response."""

    def __init__(self, application=None):
        self.application, self.requests, self.url = application, [], None
        self.intercept = lambda request: None

    def __call__(self, request, start):
        self.requests.append(request)
        if (response := self.intercept(request)) is None:
            return self.application(request, start)
        request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        status, headers, body = response
        start(status, list(headers.items()))
        return body

    def posts(self):
        return sum(request["REQUEST_METHOD"] == "POST" for request in self.requests)

    @contextlib.contextmanager
    def running(self):
        with simple_server.make_server(
            "127.0.0.1", 0, self, handler_class=_Quiet
        ) as server:
            self.url = f"http://127.0.0.1:{server.server_port}"
            thread = threading.Thread(target=server.serve_forever, args=[0.01])
            thread.start()
            try:
                yield self
            finally:
                server.shutdown()
                thread.join()


def index(folder, **options):
    """A pypiserver that wants a login for everything, and would allow overwrites."""
    folder.mkdir(exist_ok=True)
    return pypiserver.app(
        roots=[folder],
        authenticate=["update", "download", "list"],
        auther=lambda user, password: (user, password) == (USER, PASSWORD),
        disable_fallback=True,
        overwrite=True,
        **options,
    )
