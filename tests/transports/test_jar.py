import time

import pytest

from ttyhelm.transports.direct.jar import Jar
from ttyhelm.transports.logins import Cookie, Logins

URL = "https://term.example.com/"


@pytest.fixture
def logins(tmp_path):
    logins = Logins(tmp_path / "logins.json")
    logins.save(URL, [Cookie("id", "old"), Cookie("other", '"as is"', expires=4e9)])
    return logins


def receive(jar, *lines, path="/token"):
    jar.take(path, lines, jar.cookies)


def test_a_renewal_in_chunks_replaces_the_cookie_for_every_session(logins):
    live, chunk = Jar(URL, logins), "x" * 4000 + "=|"
    chunks = [f"id_{n}={chunk}; Path=/; Domain=.example.com; Max-Age=60; Secure" for n in range(3)]
    receive(Jar(URL, logins), "id=; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT", *chunks)
    kept = {each.name: each for each in live.for_path("/ws")}
    assert kept.pop("other") == Cookie("other", '"as is"', expires=4e9)
    assert {name: each.value for name, each in kept.items()} == {f"id_{n}": chunk for n in range(3)}
    assert time.time() < kept["id_0"].expires <= time.time() + 60


def test_a_late_refusal_does_not_delete_a_newer_cookie(logins):
    late = Jar(URL, logins)
    sent = late.cookies
    receive(Jar(URL, logins), "id=new; Path=/")
    late.take("/token", ["id=; Path=/; Max-Age=0"], sent)
    assert Cookie("id", "new") in logins.cookies(URL)


def test_a_login_that_the_server_deletes_counts_as_expired(logins):
    receive(Jar(URL, logins), "id=; Path=/; Max-Age=0", "other=; Path=/; Max-Age=0")
    assert {(each.value, each.has_expired) for each in logins.cookies(URL)} == {("", True)}


def test_a_renewal_does_not_undo_a_logout(logins):
    live = Jar(URL, logins)
    logins.forget(URL)
    receive(live, "id=new; Path=/")
    assert Cookie("id", "new") in live.for_path("/")
    assert logins.all() == []


def test_a_cookie_that_is_not_text_costs_no_other(logins):
    receive(Jar(URL, logins), "odd=\udcff; Path=/", "=", "id=new; Path=/; Expires=some day")
    assert [each.value for each in logins.cookies(URL)] == ['"as is"', "new"]


def test_the_nearest_path_comes_first(logins):
    jar = Jar(URL, logins)
    receive(jar, "id=near", path="/user/ada/lab")
    assert [each.value for each in jar.for_path("/user/ada/api") if each.name == "id"] == ["near", "old"]
