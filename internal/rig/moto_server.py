"""Serves moto on a free loopback port, and writes that port to the file named by the argument."""

import functools
import gc
import sys
import threading
from io import BytesIO
from pathlib import Path

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.test import run_wsgi_app
from werkzeug.wrappers import Request

# moto checks a condition and writes in two unguarded steps, so requests take turns.
turn = threading.Lock()


class KeepAlive(WSGIRequestHandler):
    """Serves many requests on one connection, as AWS does. werkzeug would close it after each."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle_expect_100(self) -> bool:
        proceed = super().handle_expect_100()
        self.wfile.flush()
        return proceed

    def run_wsgi(self) -> None:
        environ = self.make_environ()
        # Read the body first, so that a client paused in mid-upload does not hold up the others.
        environ["wsgi.input"] = BytesIO(Request(environ).get_data())
        with turn:
            pieces, status, headers = run_wsgi_app(self.server.app, environ, buffered=True)
            print(self.requestline, status, flush=True)
        body, code = b"".join(pieces), int(status[:3])
        if self.command != "HEAD" and code not in (204, 304):
            headers["Content-Length"] = str(len(body))
        self.send_response_only(code)
        self.send_header("Date", self.date_time_string())
        for name, value in headers:
            if name.lower() != "date":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def main(port_file: Path) -> None:
    # By default the collector takes a fifth of the time, since the services' models are large.
    gc.set_threshold(100_000)
    app = DomainDispatcherApplication(create_backend_app)
    # moto would list its own package for each request, which is half of a request's cost.
    setattr(app, "get_backend_for_host", functools.cache(app.get_backend_for_host))
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=KeepAlive)
    partial = port_file.with_suffix(".partial")
    partial.write_text(str(server.server_port))
    partial.rename(port_file)
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
