"""Who may ask the server: only the page that it gave out, on this computer, with its key."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 2_000_000  # of anything but an upload, which has its own limit
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # the key is in the address
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Guard:
    """Refuses any request without the `key`, or from another host or origin than `address`."""

    app: ASGIApp
    address: str
    key: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        key = headers.get("x-key") or QueryParams(scope["query_string"]).get("key", "")
        if headers.getlist("host") != [self.address]:
            return PlainTextResponse(f"This server answers only at {self.address}.", 403)
        if set(headers.getlist("origin")) - {f"http://{self.address}"}:
            return PlainTextResponse("This server answers only its own page.", 403)
        if not secrets.compare_digest(key.encode(), self.key.encode()):
            return PlainTextResponse("Open the whole address that spatial-dtr serve printed.", 403)
        size = headers.get("content-length", "0")
        is_too_large = "transfer-encoding" in headers or int(size) > MAX_REQUEST_BYTES
        if scope["method"] != "PUT" and is_too_large:
            return PlainTextResponse("The request is too large.", 413)
        return None
