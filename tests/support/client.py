"""An HTTP client for kgauge's API."""

import http.client
import json
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .compile import MissingToolError

Manifest = Mapping[str, Any] | str | bytes | Path | None

ENDED_STATES = ("done", "failed", "cancelled")


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def expect(self, *statuses: int) -> Any:
        """Asserts the status, and gives the body: parsed if it is JSON, otherwise text."""
        assert self.status in statuses, f"expected {statuses}, got {self.status}: {self.body!r}"
        is_json = self.body and self.headers.get_content_type().endswith("json")
        return self.json if is_json else self.text

    def problem(self, status: int) -> str:
        """Asserts that this is a problem document with that status, and gives its detail."""
        document = self.expect(status)
        assert self.headers.get_content_type() == "application/problem+json"
        return str(document["detail"])


def as_bytes(value: Any) -> bytes:
    if isinstance(value, Path):
        return value.read_bytes()
    if isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


def multipart(parts: list[tuple[str, str | None, bytes]]) -> tuple[bytes, dict[str, str]]:
    """A form's body and headers, from each part's name, file name and contents."""
    boundary = secrets.token_hex(16)
    body = b""
    for name, filename, contents in parts:
        named = f'; filename="{filename}"' if filename is not None else ""
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"{named}\r\n\r\n'
        body += head.encode() + contents + b"\r\n"
    body += f"--{boundary}--\r\n".encode()
    return body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}


class Client:
    def __init__(self, host: str, port: int, token: str | None = None) -> None:
        self.host, self.port, self.token = host, port, token

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def inspect(self, method: str, path: str, response: Response) -> None:
        """Sees every response."""

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        token: str | bool | None = True,
        timeout_s: float = 180,
    ) -> Response:
        """Bytes and text are sent as they are, and any other body as JSON.

        `token` is True for this client's own, None for none, or the one to send.
        """
        bearer = self.token if token is True else token
        sent = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        if query:
            path += ("&" if "?" in path else "?") + urlencode(query, doseq=True)
        connection = http.client.HTTPConnection(self.host, self.port, timeout=timeout_s)
        try:
            payload = None if body is None else as_bytes(body)
            connection.request(method, path, payload, {**sent, **(headers or {})})
            answer = connection.getresponse()
            response = Response(answer.status, answer.headers, answer.read())
        finally:
            connection.close()
        self.inspect(method, path, response)
        return response

    def get(self, path: str, **options: Any) -> Response:
        return self.request("GET", path, **options)

    def post(self, path: str, body: Any = None, **options: Any) -> Response:
        return self.request("POST", path, body, **options)

    def put(self, path: str, body: Any = None, **options: Any) -> Response:
        return self.request("PUT", path, body, **options)

    def delete(self, path: str, **options: Any) -> Response:
        return self.request("DELETE", path, **options)

    def try_upload(
        self, file: Path | tuple[str, str | bytes], manifest: Manifest = None, **options: Any
    ) -> Response:
        """`file` is a path, or a file name with its contents."""
        filename, contents = (file.name, file) if isinstance(file, Path) else file
        parts: list[tuple[str, str | None, bytes]] = [("file", filename, as_bytes(contents))]
        if manifest is not None:
            parts.append(("manifest", "manifest.json", as_bytes(manifest)))
        body, headers = multipart(parts)
        return self.post("/plugins", body, headers=headers | options.pop("headers", {}), **options)

    def upload(self, file: Path | tuple[str, str | bytes], manifest: Manifest = None) -> Any:
        """Uploads a plugin that must be accepted, and gives the answer's JSON."""
        return self.try_upload(file, manifest).expect(200, 201)

    def need_gpu_feature(self, name: str) -> None:
        """Skips the test unless the first GPU has the feature."""
        feature = self.get("/devices").expect(200)["devices"][1]["features"][name]
        if not feature["available"]:
            raise MissingToolError(f"needs {name}: {feature['reason']}")

    def submit(self, **request: Any) -> Any:
        """Queues a run that must be accepted, and gives it without waiting."""
        return self.post("/runs", request).expect(202)

    def wait(self, run_id: int, limit_s: float = 300) -> Any:
        """The run, once it has ended."""
        deadline = time.monotonic() + limit_s
        while True:
            run = self.get(f"/runs/{run_id}?wait=10").expect(200, 202)
            if run["state"] in ENDED_STATES:
                return run
            assert time.monotonic() < deadline, f"run {run_id} has not ended: {run}"

    def run(self, **request: Any) -> Any:
        """Queues a run and gives it once it has ended, in whatever state."""
        return self.wait(self.submit(**request)["id"])

    def result(self, **request: Any) -> Any:
        """The result of a run that has just one."""
        run = self.run(**request)
        assert len(run["results"]) == 1, run
        return run["results"][0]
