"""The small project that `coding_job` works on, and a package index on loopback for it to install from."""

import io
import random
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PACKAGES = ["shop_money", "shop_orders", "shop_stock", "shop_tax"]
LOG_LINES, ERROR_LINE = 50_000, 31_337
ERROR = "ERROR  unit 31337: ledger.o wants the symbol round_half_even"
SETTINGS = "".join(f"option_{number} = {number}\n" for number in range(30)) + "workers = 4\n"

_WHEEL_BYTES, _PIECE_BYTES, _PIECE_S = 1_000_000, 100_000, 0.06  # slow enough for pip to redraw its bar

_FILES = {
    "shop.py": """\
def total(prices, discount):
    amount = sum(prices)
    amount -= amount * discount // 10
    return amount


if __name__ == "__main__":
    print(total([100, 200], 5))
""",
    "test_shop.py": """\
import pytest

from shop import total


@pytest.mark.parametrize("count", range(60))
def test_without_a_discount(count):
    assert total([10] * count, 0) == 10 * count


@pytest.mark.parametrize("percent", [5, 20, 50])
def test_with_a_discount(percent):
    assert total([100], percent) == 100 - percent
""",
    "serve.py": """\
import http.server, time

for stage in "reading settings", "opening the database", "compiling templates":
    print(stage, flush=True)
    time.sleep(0.4)
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
print(f"ready at http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
""",
    "build.py": f"""\
for unit in range(1, {LOG_LINES} + 1):
    print({ERROR!r} if unit == {ERROR_LINE} else f"INFO   unit {{unit}}: compiled src/part_{{unit % 97}}.c")
raise SystemExit(2)
""",
}


def write_project(folder: Path) -> None:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text)


@contextmanager
def serve_packages() -> Iterator[str]:
    """Gives an address for pip's --find-links."""
    wheels = {f"{name}-1.0-py3-none-any.whl": _wheel(name) for name in PACKAGES}
    links = "".join(f'<a href="{name}">{name}</a>' for name in wheels).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = wheels.get(self.path[1:], links)
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if body is links else "application/zip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            for start in range(0, len(body), _PIECE_BYTES):
                self.wfile.write(body[start : start + _PIECE_BYTES])
                time.sleep(_PIECE_S)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def _wheel(name: str) -> bytes:
    about, packed = f"{name}-1.0.dist-info", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr(f"{name}/data.bin", random.Random(name).randbytes(_WHEEL_BYTES))
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")
    return packed.getvalue()
