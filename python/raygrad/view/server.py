"""viser's server, kept to the pages that it served itself."""

from __future__ import annotations

import contextlib
import io
import ipaddress
import socket
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server

_USUAL_PORT = 8080


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _free_port(host: str, port: int | None) -> int:
    """viser would try other ports in silence, and hang if the host is at fault."""
    try:
        family, *_, address = socket.getaddrinfo(host, _USUAL_PORT if port is None else port)[0]
        with socket.create_server(address, family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, UnicodeError) as error:
        if port is None:
            return _free_port(host, 0)
        raise OSError(f"cannot listen on {host!r}, port {port}: {error}") from None


def _is_our_page(headers: Any, listening_on: str) -> bool:
    """A browser lets any site open a WebSocket to this machine, also under a name of its own."""
    asked, origin = headers["Host"], headers.get("Origin")
    if is_loopback(listening_on) and not is_loopback(urlsplit(f"//{asked}").hostname or ""):
        return False
    return origin is None or bool(urlsplit(origin).netloc == asked)


def _guarded(serve: Any, handler: Any, host: str, port: int, **options: Any) -> Any:
    answer = options.pop("process_request")

    def admit(connection: Any, request: Any) -> Any:
        if _is_our_page(request.headers, host):
            return answer(connection, request)
        return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that raygrad printed.\n")

    return serve(handler, host, port, process_request=admit, **options)


class Server(viser.ViserServer):
    def __init__(self, title: str, host: str, port: int | None) -> None:
        library = websockets.asyncio.server
        with (
            contextlib.redirect_stdout(io.StringIO()),  # viser's banner
            patch.object(library, "serve", partial(_guarded, library.serve)),  # it has no such hook
        ):
            super().__init__(host, _free_port(host, port), title, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """Any client may ask viser to publish the page through a relay, which we never do."""
