import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.config import Settings, Site
from ttyhelm.transports.addresses import redact_text
from ttyhelm.transports.logins import login_hint
from ttyhelm.transports.targets import Web, parse_target, site_address


@pytest.mark.parametrize(
    ("rest", "shown"),
    [
        ("/?pwd=hunter&jwt=hunter&ip=10.0.0.7", "/?pwd=REDACTED&jwt=REDACTED&ip=10.0.0.7"),
        ("/t/hunter/tty/", "/REDACTED/REDACTED/tty/"),
        ("/user/ada@example.com/lab;id=hunter", "/user/ada@example.com/REDACTED"),
        ("?hunter&hunter==&hunter2=1", "?REDACTED&REDACTED&REDACTED"),
        ("/?host=ada:hunter@db#/hunter", "/?host=REDACTED#REDACTED"),
    ],
)
def test_only_what_is_known_to_be_no_secret_is_shown(rest, shown):
    target = parse_target(f"https://far{rest}", Settings())
    assert str(target) == f"https://far{shown}"
    hint = repr(login_hint(target))
    assert "hunter" not in hint and "REDACTED" not in hint
    assert "hunter" not in redact_text(f"fetch 'https://far{rest}' failed, and /go?to=hunter too")
    with pytest.raises(BadRequest, match="whole address"):
        parse_target(str(target), Settings())


@pytest.mark.parametrize(
    ("template", "shown"),
    [
        ("/hunter/{target}?arg=hunter&arg={target}", "/REDACTED/db1?arg=REDACTED&arg=db1"),
        ("/?to=hunter:{target}", "/?to=REDACTED-db1"),
        ("/#/{target}/hunter", "/#REDACTED-db1-REDACTED"),
    ],
)
def test_host_behind_a_site_is_shown(template, shown):
    site = Site(url=f"https://far{template}")
    target = parse_target("db1", Settings(sites={"gate": site}), "gate")
    assert str(target) == f"https://far{shown}"
    assert site_address(site, str(target)) == target.url


@pytest.mark.parametrize(
    "text", ["far/hunter?pwd=hunter", "wss://far/hunter", "ada:hun/ter@far", "far#a=hunter"]
)
@pytest.mark.parametrize("default_site", [None, "gate"])
def test_mistyped_address_is_not_echoed(text, default_site):
    settings = Settings(default_site=default_site, sites={"gate": Site(url="https://gate/?ip={target}")})
    with pytest.raises(BadRequest) as refusal:
        parse_target(text, settings)
    assert "hun" not in str(refusal.value)


@pytest.mark.parametrize(
    ("query", "site"),
    [
        ("hostkey=prod", "prod"),
        ("x=1&token=b&hostkey=prod", "prod"),
        ("hostkey=staging", "staging"),
        ("hostkey=dev", None),
    ],
)
def test_site_is_matched_on_the_whole_address(query, site):
    sites = {name: Site(url=f"https://far/?hostkey={name}&token=a") for name in ("staging", "prod")}
    assert parse_target(f"https://far/?{query}", Settings(sites=sites)).site_name == site


def test_login_hint_keeps_what_is_public():
    hint = login_hint(Web("https://ada:pw@far/user/ada/lab?token=x&ip=db1"))
    assert str(hint) == "run `wt login 'https://far/user/ada/lab?ip=db1'`"
