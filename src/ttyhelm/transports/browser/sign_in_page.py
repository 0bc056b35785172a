"""Telling a sign-in page from the site itself, by its address and status."""

import re

from yarl import URL

_SIGN_IN_PATH = re.compile(r"(?i)/(?:log[-_]?[io]n|sign[-_]?[io]n|oauth2?|sso|saml2?|authorize)(?:[/.]|$)")
_JUPYTER_HOME = re.compile(r"/(?:lab|tree|hub/home)(?:/|$)")


def is_on_site(page: URL, site: URL) -> bool:
    is_upgrade = (site.scheme, site.port, page.scheme, page.port) == ("http", 80, "https", 443)
    return page.host == site.host and (page.port == site.port or is_upgrade)


def is_sign_in_page(page: URL, status: int, site: URL) -> bool:
    return not is_on_site(page, site) or status in (401, 403) or bool(_SIGN_IN_PATH.search(page.path))


def is_destination(page: URL, status: int, site: URL) -> bool:
    """The very page that was asked for, or Jupyter's home. Any other may be a step of the sign-in."""
    is_wanted = page.path.rstrip("/") == site.path.rstrip("/") or _JUPYTER_HOME.search(page.path)
    return bool(is_wanted) and status == 200 and not is_sign_in_page(page, status, site)
