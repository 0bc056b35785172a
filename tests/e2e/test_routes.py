"""Sites, private CAs and proxies, on the way to a real ttyd."""

import select
import socket
import socketserver

import pytest
import trustme

import ttyhelm
from tests.support.cli import AS_MACOS
from tests.support.servers import serving


@pytest.fixture
def tls_url(wt, ttyd):
    """Its CA's certificate is ca.pem in the workspace."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(wt.cwd / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(wt.cwd / "server.pem")
    return f"https://127.0.0.1:{ttyd('--ssl', '--ssl-cert', 'server.pem', '--ssl-key', 'server.pem').port}"


@pytest.fixture
def proxy():
    """A proxy that tunnels to loopback ports, and keeps the head of each request in `asked`."""

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
            server.asked.append(head)
            port = int(head.split()[1].rpartition(":")[2])
            with socket.create_connection(("127.0.0.1", port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.connection: far, far: self.connection}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)) as server:
        server.asked = []
        yield server


@pytest.mark.own_daemon
def test_site_with_a_host_and_a_ca(wt, ttyd, tls_url):
    server = ttyd("--url-arg", shell=["sh", "-c", "HOST=$1 exec bash", "-"])
    wt.configure(f"""
        default_site = "lab"
        sites.lab.url = "{server.url}/?arg={{target}}"
        sites.safe = {{ url = "{tls_url}", ca_file = "{wt.cwd}/ca.pem" }}
    """)
    assert ttyhelm.start("db 1&arg=+#é", name="a").run('echo "$HOST"').output == "db 1&arg=+#é\n"
    assert ttyhelm.start("safe", name="b").run("echo $FAR_SIDE").output == "yes\n"
    assert ttyhelm.start(f"{tls_url}/", name="c").status().transport == "ttyd"


@pytest.mark.own_daemon
def test_ca_and_proxy_are_the_callers_and_not_the_daemons(wt, tls_url, proxy):
    address = f"http://me:proxy-secret@127.0.0.1:{proxy.server_address[1]}"
    first = wt.with_env(SSL_CERT_FILE=str(wt.cwd / "ca.pem"), HTTPS_PROXY=address)
    first.ok("session", "start", tls_url)
    assert ttyhelm.session().run("echo $FAR_SIDE").output == "yes\n"
    assert proxy.asked
    assert all(head.startswith("CONNECT") and "Proxy-Authorization: Basic" in head for head in proxy.asked)
    proxy.asked.clear()

    error = wt.error("session", "start", "-s", "bare", tls_url)
    assert (error["code"], "not trusted" in error["message"]) == ("unreachable", True)
    first.with_env(NO_PROXY="example.com, 127.0.0.1").ok("session", "start", "-s", "around", tls_url)
    assert proxy.asked == []
    assert wt.files_holding("proxy-secret") == []


@pytest.mark.own_daemon
def test_off_linux_the_roots_are_the_systems_unless_a_ca_is_named(wt, tls_url):
    trustme.CA().cert_pem.write_to_path(wt.cwd / "other.pem")
    # On Linux truststore reads this variable, which so stands in for the Keychain.
    wt.with_env(**AS_MACOS, SSL_CERT_FILE=str(wt.cwd / "ca.pem")).ok("run", "true")
    wt.ok("session", "start", "-s", "company", tls_url)
    error = wt.with_env(SSL_CERT_FILE="other.pem").error("session", "start", "-s", "named", tls_url)
    assert "not trusted" in error["message"]


@pytest.mark.parametrize(
    "variable", [{"SSL_CERT_FILE": "missing.pem"}, {"HTTPS_PROXY": "socks5://127.0.0.1:1"}]
)
def test_unusable_variable(wt, tls_url, variable):
    error = wt.with_env(**variable).error("session", "start", tls_url)
    assert error["code"] == "bad_config"
    assert next(iter(variable)) in error["message"] + error["hint"]
