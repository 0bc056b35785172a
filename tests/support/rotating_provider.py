"""The test identity provider as a program, changed so that each refresh token works once."""

from oidc_provider_mock.__main__ import run
from oidc_provider_mock._app import RefreshTokenGrant, blueprint, storage


def report_keys(response):
    """As `REPORT_KEYS` in desktop.py, which is slow to import."""
    if response.mimetype == "text/html":
        response.data += b'<script>onkeydown = () => (document.title = "Keys arrive")</script>'
    return response


def spend(grant, refresh_token):
    storage.remove_access_token(refresh_token.access_token)
    storage.remove_refresh_token(refresh_token.token)


if __name__ == "__main__":
    RefreshTokenGrant.INCLUDE_NEW_REFRESH_TOKEN = True
    RefreshTokenGrant.revoke_old_credential = spend
    blueprint.after_request(report_keys)
    run()
