"""A little Snowflake on loopback, for the real driver.

It parses statements with sqlglot and runs them in DuckDB. It refuses what it does not know. It checks no privileges.
The argument is a JSON file with the account's names and its user's public key. The port is written beside it.
"""

import base64
import hashlib
import itertools
import json
import secrets
import sys
import threading
import time
import traceback
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import scripting
from catalog import Refusal, Result, Schema, Value
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from statements import Account, Runner
from storage import Session, Storage

type JSON = dict[str, object]

# These are Snowflake's defaults, but for the last three: an account may have set them, and a loader must not depend on that.
PARAMETERS = {
    "ABORT_DETACHED_QUERY": "false",
    "AUTOCOMMIT": "true",
    "BINARY_INPUT_FORMAT": "HEX",
    "CLIENT_TELEMETRY_ENABLED": "true",
    "CLIENT_VALIDATE_DEFAULT_PARAMETERS": "true",
    "ERROR_ON_NONDETERMINISTIC_MERGE": "true",
    "LOCK_TIMEOUT": "43200",
    "QUERY_TAG": "",
    "TIMEZONE": "America/Los_Angeles",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": "true",
    "DATE_INPUT_FORMAT": "DD.MM.YYYY",
    "TIMESTAMP_INPUT_FORMAT": "DD.MM.YYYY HH24:MI:SS",
}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def success(**data: object) -> JSON:
    return {"success": True, "data": data}


def failure(error: Refusal) -> JSON:
    return {"success": False, "code": f"{error.number:06}", "message": error.message, "data": {"sqlState": error.state}}


def cell(value: Value) -> tuple[str, str]:
    """Returns a value's type and text in a JSON result."""
    match value:
        case bool():
            return "boolean", str(int(value))
        case int() | Decimal():
            return "fixed", f"{Decimal(value):f}"
        case float():
            return "real", repr(value)
        case bytes():
            return "binary", value.hex().upper()
        case datetime():
            seconds, rest = divmod(value.replace(tzinfo=value.tzinfo or UTC) - EPOCH, timedelta(seconds=1))
            return "timestamp_ltz" if value.tzinfo else "timestamp_ntz", f"{seconds}.{rest.microseconds:06}000"
        case date():
            return "date", str((value - EPOCH.date()).days)
    return "text", str(value)


def reply(result: Result) -> JSON:
    types = [next((cell(row[i])[0] for row in result.rows if row[i] is not None), "text") for i in range(len(result.names))]
    return success(
        rowtype=[{"name": name, "type": kind, "nullable": True} for name, kind in zip(result.names, types)],
        rowset=[[None if value is None else cell(value)[1] for value in row] for row in result.rows],
        total=len(result.rows),
        returned=len(result.rows),
        queryResultFormat="json",
        statementTypeId=0x1000 if result.count is None else 0x3000,
    )


class Query(threading.Thread):
    """Goes on when its client has gone."""

    def __init__(self, runner: Runner, text: str) -> None:
        super().__init__(daemon=True)
        self.runner, self.text, self.id = runner, text, secrets.token_hex(16)
        self.outcome: JSON = {}

    def run(self) -> None:
        try:
            self.outcome = reply(scripting.execute(self.runner, self.text))
        except Refusal as error:
            self.outcome = failure(error)
        except Exception:
            self.outcome = failure(Refusal(2, "0A000", "The stand-in failed: " + traceback.format_exc()))

    def answer(self) -> JSON:
        """Snowflake has its client poll after 45 seconds. This does so as soon as the query waits for a lock."""
        while True:
            self.join(0.1)
            if not self.is_alive():
                return self.outcome
            if self.runner.session.blocked:
                return {**success(queryId=self.id, getResultUrl=f"/queries/{self.id}/result"), "code": "333333"}


class Service:
    def __init__(self, account: Account, public_key: bytes) -> None:
        self.account, self.public_key = account, public_key
        self.sessions: dict[str, Session] = {}
        # Each session's last.
        self.queries: dict[Session, Query] = {}
        self.numbers = itertools.count(1)

    def verify(self, token: str) -> bool:
        subject = f"{self.account.name}.{self.account.user}".upper()
        issuer = f"{subject}.SHA256:{base64.b64encode(hashlib.sha256(self.public_key).digest()).decode()}"
        try:
            header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in token.split("."))
            key = serialization.load_der_public_key(self.public_key)
            key.verify(signature, token.rpartition(".")[0].encode(), padding.PKCS1v15(), hashes.SHA256())
        except (ValueError, InvalidSignature):
            return False
        said = json.loads(claims)
        timely = time.time() < min(said["exp"], said["iat"] + 3600)
        return json.loads(header)["alg"] == "RS256" and said["sub"] == subject and said["iss"] == issuer and timely

    def login(self, given: dict[str, str], data: dict) -> JSON:
        print("login", json.dumps(data["CLIENT_ENVIRONMENT"]), flush=True)
        if data.get("AUTHENTICATOR") != "SNOWFLAKE_JWT" or not self.verify(data["TOKEN"]):
            raise Refusal(390144, "08004", "JWT token is invalid.")
        parameters = PARAMETERS | {name: str(value) for name, value in data["SESSION_PARAMETERS"].items()}
        if unknown := parameters.keys() - PARAMETERS.keys():
            raise Refusal(1006, "22023", f"invalid parameter '{unknown.pop()}'")
        names = {key: name[1:-1].replace('""', '"') if name.startswith('"') else name.upper() for key, name in given.items()}
        account = self.account
        if names.get("roleName", account.role) != account.role:
            raise Refusal(390189, "08004", f"Role '{names['roleName']}' specified in the connect string does not exist or not authorized.")
        for kind, key, known in ("warehouse", "warehouse", [account.warehouse]), ("database", "databaseName", [account.database]), ("schema", "schemaName", account.schemas):
            if key in names and names[key] not in known:
                raise Refusal(390201, "08004", f"The requested {kind} does not exist or not authorized.")
        token = secrets.token_hex(16)
        self.sessions[token] = Session(parameters, names.get("warehouse"), account.schemas.get(names.get("schemaName", "")))
        # The server has the last word on telemetry, and this one wants it.
        told = [{"name": "TIMEZONE", "value": parameters["TIMEZONE"]}, {"name": "CLIENT_TELEMETRY_ENABLED", "value": True}]
        return success(token=token, masterToken=token, sessionId=next(self.numbers), parameters=told)

    def cancel(self, session: Session) -> None:
        with self.account.storage.turn:
            session.cancelled = True
            self.account.storage.turn.notify_all()
        if query := self.queries.get(session):
            query.join()

    def handle(self, path: str, given: dict[str, str], token: str, body: dict) -> JSON:
        if path == "/session/v1/login-request":
            return self.login(given, body["data"])
        if not (session := self.sessions.get(token)):
            raise Refusal(390111, "08003", "Session no longer exists. New login required to access the service.")
        match path.split("/")[1:]:
            case ["queries", "v1", "query-request"] if not body.get("bindings") and not body["asyncExec"]:
                session.cancelled = False
                query = self.queries[session] = Query(Runner(self.account, session), body["sqlText"])
                query.start()
                return query.answer()
            case ["queries", query_id, "result"] if self.queries[session].id == query_id:
                return self.queries[session].answer()
            case ["queries", "v1", "abort-request"]:
                self.cancel(session)
            case ["session"]:
                del self.sessions[token]
                self.cancel(session)
                self.queries.pop(session, None)
                with self.account.storage.turn:
                    self.account.storage.end(session, False)
                    for table in session.temporary.values():
                        self.account.storage.store(table, "")
            case ["telemetry", "send"]:
                print("telemetry", json.dumps(body), flush=True)
            case _:
                raise Refusal(2, "0A000", f"The stand-in does not support this request to {path}.")
        return success()


def main(settings_file: Path) -> None:
    settings = json.loads(settings_file.read_text())
    public_key = base64.b64decode(settings.pop("public_key"))
    service = Service(Account(**settings, schemas={"PUBLIC": Schema("PUBLIC")}, storage=Storage()), public_key)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = self.headers.get("Authorization", "").removeprefix("Snowflake Token=").strip('"')
            try:
                answer = service.handle(url.path, dict(parse_qsl(url.query)), token, json.loads(body or "{}"))
            except Refusal as error:
                answer = failure(error)
            text = json.dumps(answer).encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_POST

    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    partial = settings_file.with_name("port.partial")
    partial.write_text(str(server.server_port))
    partial.rename(settings_file.with_name("port"))
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
