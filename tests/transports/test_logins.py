import json

import pytest

from ttyhelm.api.errors import BadConfig
from ttyhelm.transports.logins import Cookie, Logins, from_browser


@pytest.fixture
def path(tmp_path):
    return tmp_path / "logins.json"


def test_only_cookies_that_apply_are_taken():
    places = {
        "own": ("term.example.com", "/"),
        "parent": (".example.com", "/user"),
        "provider": ("id.example.com", "/"),
        "parent's own": ("example.com", "/"),
        "look-alike": (".rm.example.com", "/"),
        "other path": ("term.example.com", "/user/ad"),
    }
    offered = [
        {"name": name, "value": "v", "domain": domain, "path": path, "expires": -1}
        for name, (domain, path) in places.items()
    ]
    taken = from_browser(offered, "https://term.example.com/user/ada")
    assert taken == [Cookie("own", "v"), Cookie("parent", "v", "/user")]


@pytest.mark.parametrize(("path", "is_taken"), [("/j", True), ("/j/user/ada/", True), ("/j/app", False)])
def test_a_hubs_own_login_is_taken_with_its_pages(path, is_taken):
    offered = [{"name": "jupyterhub-hub-login", "value": "v", "domain": "hub", "path": "/j/hub/"}]
    assert bool(from_browser(offered, f"https://hub{path}")) == is_taken


def test_file_is_private_and_kept_by_origin(path):
    logins = Logins(path)
    logins.save("https://me:hunter2@term.example.com:443/?token=hunter2", [Cookie("id", "v")])
    assert path.stat().st_mode & 0o777 == 0o600
    assert json.loads(path.read_text())["format"] == 1
    assert "hunter2" not in path.read_text()
    assert logins.cookies("https://TERM.example.com/x") == [Cookie("id", "v")]
    for other in ("http://term.example.com", "https://term.example.com:444", "https://a.term.example.com"):
        assert logins.cookies(other) == []


def test_new_login_replaces_only_its_own_path(path):
    logins = Logins(path)
    for user, value in ("ada", "old"), ("bob", "his"), ("ada", "new"):
        logins.save(f"https://hub/user/{user}/", [Cookie("id", value, f"/user/{user}/")])
    assert [cookie.value for cookie in logins.cookies("https://hub")] == ["new", "his"]


@pytest.mark.parametrize("content", ["{", '{"format": 2}'])
def test_unreadable_file_is_named_and_can_be_cleared(path, content):
    path.write_text(content)
    with pytest.raises(BadConfig, match="logins"):
        Logins(path).cookies("https://hub")
    Logins(path).forget_all()
    assert not path.exists()
