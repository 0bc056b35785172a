"""Jupyter's contents API, as a carrier of files."""

import base64
from http import HTTPStatus

from ttyhelm.transports.base import FileApi
from ttyhelm.transports.direct.jupyter_server import JupyterServer

_SMALLEST_PIECE_BYTES = 32 * 1024
_LATER_CHUNK = 2  # Jupyter appends any chunk but the first


class JupyterFiles(FileApi):
    name = "jupyter"
    root_variable = "JUPYTER_SERVER_ROOT"

    def __init__(self, server: JupyterServer) -> None:
        self._server = server
        self._piece_bytes = 1024 * 1024

    def serves(self, path: str) -> bool:
        return path.isprintable() and not any(name.startswith(".") for name in path.split("/"))

    async def read(self, path: str, offset: int, size: int) -> bytes:
        server = self._server
        url = server.url(f"files/{path}")
        headers = server.headers(url) | {"Range": f"bytes={offset}-{offset + size - 1}"}
        data = bytearray()
        async with server.endpoint.request("GET", url, headers) as response:
            is_from_offset = response.status == (HTTPStatus.PARTIAL_CONTENT if offset else HTTPStatus.OK)
            if is_from_offset or response.status == HTTPStatus.PARTIAL_CONTENT:
                while len(data) <= size and (more := await response.content.readany()):
                    data += more
        return bytes(data[:size])

    async def append(self, path: str, data: bytes) -> None:
        while piece := data[: self._piece_bytes]:
            content = base64.b64encode(piece).decode()
            model = {"type": "file", "format": "base64", "chunk": _LATER_CHUNK, "content": content}
            reply = await self._server.call("PUT", f"api/contents/{path}", json=model)
            if reply.status == HTTPStatus.OK:
                data = data[len(piece) :]
            elif reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(piece) > _SMALLEST_PIECE_BYTES:
                self._piece_bytes = len(piece) // 2  # a proxy in front has a limit of its own
            else:
                raise self._server.failure(reply, "take the file")
