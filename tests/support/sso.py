"""Single sign-on in front of a server: a real oauth2-proxy, and a test identity provider."""

import contextlib
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.browser import own_browser
from tests.support.programs import program
from tests.support.servers import free_port, running, wait_listening

COOKIE = "_oauth2_proxy"


@dataclass(frozen=True)
class SignOn:
    url: str
    provider_url: str

    def sign_in(self, page):
        """What the person does on the identity provider's page."""
        page.fill("input[name=sub]", "someone@example.com")
        page.press("input[name=sub]", "Enter", no_wait_after=True)

    @contextlib.contextmanager
    def signed_in_browser(self):
        """A browser in which the person has signed in, and its address for `wt login --cdp`."""
        with own_browser() as (page, cdp_url):
            page.goto(self.url)
            self.sign_in(page)
            page.wait_for_url(f"{self.url}/")
            page.goto("about:blank")
            yield page.context, cdp_url


@contextlib.contextmanager
def serve_sso(upstream, *options, token_s=3600):
    """`options` go to oauth2-proxy. The provider has a host name of its own, and so its own cookies."""
    with contextlib.ExitStack() as servers:
        provider = [Path(__file__).with_name("rotating_provider.py"), "--host", "127.0.0.1", "--port", "0"]
        port = servers.enter_context(_serve(sys.executable, "-P", *provider, f"--token-max-age={token_s}"))
        provider_url = f"http://localhost:{port}"
        address = f"127.0.0.1:{free_port()}"  # it must know its own address beforehand
        proxy = _serve(
            "oauth2-proxy",
            *("--http-address", address, "--upstream", upstream),
            *("--redirect-url", f"http://{address}/oauth2/callback"),
            *("--provider", "oidc", "--oidc-issuer-url", provider_url, "--skip-provider-button"),
            *("--client-id", "test", "--client-secret", "test", "--email-domain", "*"),
            *("--cookie-secret", secrets.token_hex(16), "--cookie-secure=false"),
            "--insecure-oidc-allow-unverified-email",
            *options,
        )
        servers.enter_context(proxy)
        yield SignOn(f"http://{address}", provider_url)


@contextlib.contextmanager
def _serve(name, *args):
    with running([program(name), *args], env={"LANG": "C.UTF-8"}) as process:
        yield wait_listening(process)
