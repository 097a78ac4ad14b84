"""Serves a small BigQuery on a free loopback port, and writes its service account's key to the file named by the argument."""

import json
import sys
import threading
import traceback
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from api import Api
from catalog import Refusal
from jobs import Json
from login import Account


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.account, self.turn = Account(self.url + "/token"), threading.Lock()
        self.projects: dict[str, Api] = {}
        # The job and the bytes so far of each resumable upload.
        self.uploads: dict[str, tuple[Json, bytearray]] = {}


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _body(self) -> bytes:
        """Raises ValueError for one that breaks off."""
        if self.headers["Transfer-Encoding"] != "chunked":
            size = int(self.headers["Content-Length"] or 0)
            if len(body := self.rfile.read(size)) < size:
                raise ValueError
            return body
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _serve(self) -> None:
        try:
            body = self._body()
        except ValueError:
            self.close_connection = True
            return
        headers: dict[str, str] = {}
        try:
            with self.server.turn:
                status, reply = self._route(body, headers)
        except Exception as error:
            refusal = error if isinstance(error, Refusal) else Refusal("standIn", traceback.format_exc())
            status, reply = refusal.status, {"error": {"code": refusal.status, "message": str(refusal), "errors": [refusal.as_json()]}}
        text = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": str(len(text))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _route(self, body: bytes, headers: dict[str, str]) -> tuple[int, Json]:
        server, url = self.server, urlsplit(self.path)
        path, query = [unquote(part) for part in url.path.split("/")[1:]], dict(parse_qsl(url.query))
        match path:
            case ["token"]:
                return server.account.exchange(body)
            case ["control", name]:
                return 200, server.projects.setdefault(name, Api(name)).control(json.loads(body))
            case ["control", name, "query"]:
                return 200, {"rows": server.projects[name].jobs.query({"query": body.decode(), "useLegacySql": False})[1]}
        if not server.account.admits(self.headers["Authorization"]):
            raise Refusal("authError", "Request had invalid authentication credentials")
        match path:
            case ["bigquery", "v2", "projects", name, *rest] if name in server.projects:
                return 200, server.projects[name].call(self.command, rest, query, json.loads(body or "{}"))
            case ["upload", "bigquery", "v2", "projects", name, "jobs"] if name in server.projects:
                server.projects[name].permit(self.command, "jobs")
                whole = self._multipart(body) if query["uploadType"] == "multipart" else self._resumable(query, body, headers)
                return 200, server.projects[name].call("POST", ["jobs"], query, *whole) if whole else {}
        raise Refusal("notFound", f"Not found: {url.path}")

    def _multipart(self, body: bytes) -> tuple[Json, bytes]:
        _, job, upload, _ = (b"\r\n" + body).split(f"\r\n--{self.headers.get_boundary()}".encode())
        return json.loads(job.split(b"\r\n\r\n", 1)[1]), upload.split(b"\r\n\r\n", 1)[1]

    def _resumable(self, query: dict[str, str], body: bytes, headers: dict[str, str]) -> tuple[Json, bytes] | None:
        """Returns the job and its file with the last chunk, before which there is no job."""
        uploads = self.server.uploads
        if "upload_id" not in query:
            uploads[name := uuid.uuid4().hex] = json.loads(body), bytearray()
            headers["Location"] = f"{self.server.url}{self.path}&upload_id={name}"
            return None
        job, upload = uploads[query["upload_id"]]
        span, total = self.headers["Content-Range"].removeprefix("bytes ").split("/")
        if span != "*":
            upload[int(span.split("-")[0]) :] = body
        if total == "*":
            headers["X-Http-Status-Code-Override"] = "308"
            return None
        del uploads[query["upload_id"]]
        return job, bytes(upload)


def main(key_file: Path) -> None:
    server = Server()
    partial = key_file.with_suffix(".partial")
    partial.write_text(json.dumps(server.account.key_file()))
    partial.rename(key_file)
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
