"""Serves moto on a free loopback port, and writes that port to the file named by the argument."""

import gc
import sys
import threading
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request


class OneAtATime:
    """Makes conditional writes atomic: moto checks a condition and writes in two unguarded steps."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._turn = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        # Read the body first, so that a client paused in mid-upload does not hold up the others.
        environ["wsgi.input"] = BytesIO(Request(environ).get_data())
        with self._turn:
            return [b"".join(self._app(environ, respond))]


def main(port_file: Path) -> None:
    # By default the collector takes a fifth of the time, since the services' models are large.
    gc.set_threshold(100_000)
    app = OneAtATime(DomainDispatcherApplication(create_backend_app))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    partial = port_file.with_suffix(".partial")
    partial.write_text(str(server.server_port))
    partial.rename(port_file)
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
