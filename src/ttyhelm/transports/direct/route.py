"""The way to a server, and whom to trust at its end. Both are the caller's choice, never the daemon's."""

import ssl
from functools import lru_cache
from pathlib import Path
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import msgspec
from yarl import URL

from ttyhelm.api.errors import BadConfig
from ttyhelm.transports.system import system


class Route(msgspec.Struct, frozen=True):
    proxy: str | None = None  # it may hold a password
    ca_file: str | None = None
    ca_directory: str | None = None

    @classmethod
    def choose(cls, url: URL, env: dict[str, str], cwd: str, site_ca: Path | None) -> "Route":
        def path(variable: str) -> str | None:
            return str(Path(cwd, env[variable])) if env.get(variable) else None

        if site_ca:
            return cls(_proxy(url, env), str(site_ca))
        return cls(_proxy(url, env), path("SSL_CERT_FILE"), path("SSL_CERT_DIR"))

    def tls(self) -> ssl.SSLContext:
        try:
            changed = Path(self.ca_file).stat().st_mtime_ns if self.ca_file else 0
            return _context(self.ca_file, self.ca_directory, changed)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            hint = "correct the site's ca_file, or SSL_CERT_FILE"
            raise BadConfig(f"cannot use the CA file {self.ca_file}: {cause}", hint) from None


def _proxy(url: URL, env: dict[str, str]) -> str | None:
    def setting(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    name = f"{url.scheme}_proxy" if setting(f"{url.scheme}_proxy") else "all_proxy"
    proxy = setting(name)
    if not proxy or proxy_bypass_environment(f"{url.host}:{url.port}", {"no": setting("no_proxy")}):
        return None
    try:
        address = URL(proxy if "://" in proxy else f"http://{proxy}")
        if address.scheme in ("http", "https") and address.host:
            return str(address)
    except ValueError:
        pass
    raise BadConfig(
        f"{name.upper()} is not an HTTP proxy's address", f"correct it, or add {url.host} to NO_PROXY"
    )


@lru_cache(maxsize=16)  # loading the system's certificates takes longer than a connection
def _context(ca_file: str | None, ca_directory: str | None, changed: int) -> ssl.SSLContext:
    if not ca_file and not ca_directory:
        return system.tls_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(ca_file, ca_directory)
    return context
