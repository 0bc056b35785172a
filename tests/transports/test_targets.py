import pytest

from ttyhelm.api.errors import BadConfig, BadRequest
from ttyhelm.config import Settings, Site
from ttyhelm.transports.targets import Docker, Kubernetes, Local, Ssh, parse_login_target, parse_target

SETTINGS = Settings(
    default_site="prod",
    sites={
        "prod": Site(url="https://term.example.com/?ip={target}"),
        "hub": Site(url="https://term.example.com/user/{target}/lab"),
        "each": Site(url="https://{target}.hosts.example.com/"),
        "lab": Site(url="http://127.0.0.1:8888/lab?token=hunter2"),
    },
)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("local", Local()),
        ("ssh://far", Ssh("far")),
        ("ssh://ada@example.com@far:2222", Ssh("far", "ada@example.com", 2222)),
        ("ssh://[::1]:22", Ssh("::1", None, 22)),
        ("docker://web_1", Docker("web_1")),
        ("k8s://shop/web-0", Kubernetes("shop", "web-0")),
        ("k8s://shop/web-0/app", Kubernetes("shop", "web-0", "app")),
    ],
)
def test_target_is_written_as_it_was_read(text, target):
    assert parse_target(text, SETTINGS) == target
    assert str(target) == text


@pytest.mark.parametrize(
    ("text", "site", "shown", "site_name"),
    [
        ("10.0.0.7", None, "https://term.example.com/?ip=10.0.0.7", "prod"),
        ("a&b=c/d #", None, "https://term.example.com/?ip=a%26b%3Dc%2Fd%20%23", "prod"),
        ("local", "prod", "https://term.example.com/?ip=local", "prod"),
        ("ada", "hub", "https://term.example.com/user/ada/lab", "hub"),
        ("db", "each", "https://db.hosts.example.com/", "each"),
        ("lab", None, "http://127.0.0.1:8888/lab?token=REDACTED", "lab"),
        ("", "lab", "http://127.0.0.1:8888/lab?token=REDACTED", "lab"),
        ("https://me:pw@TERM.example.com:443/tty", None, "https://REDACTED@TERM.example.com:443/tty", "prod"),
        ("https://term.example.com.example.org/", None, "https://term.example.com.example.org/", None),
        ("http://term.example.com/", None, "http://term.example.com/", None),
        ("http://127.0.0.1:8888/label", None, "http://127.0.0.1:8888/REDACTED", None),
    ],
)
def test_web_target_finds_its_site_again(text, site, shown, site_name):
    target = parse_target(text, SETTINGS, site)
    assert (str(target), target.site) == (shown, SETTINGS.sites.get(site_name))
    assert parse_target(target.url, SETTINGS).site_name == site_name
    assert "hunter2" not in repr(target)


@pytest.mark.parametrize(
    "text",
    [
        *("ssh://-oProxyCommand=x", "ssh://-l@far", "ssh://ada@-far", "ssh://far;x", "ssh://far\n"),
        *("ssh://far:0", "ssh://far:65536", "ssh://ada:hunter2@far", "ssh://", "ftp://ada:hunter2@far"),
        *(
            "docker://--privileged",
            "docker://a/b",
            "k8s://pod",
            "k8s://-n/pod",
            "k8s://ns/-p",
            "k8s://ns/p/-c",
        ),
        *("-far", "..", "", "prod", "ada:hunter2@far", "far/?token=hunter2", "http://", "http://far:x"),
    ],
)
def test_not_a_target(text):
    with pytest.raises(BadRequest) as refusal:
        parse_target(text, SETTINGS)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("text", "site"), [("far", "lab"), ("far", "mistyped"), ("ssh://far", "prod")])
def test_site_that_cannot_lead_there(text, site):
    with pytest.raises(BadRequest):
        parse_target(text, SETTINGS, site)


def test_bare_host_needs_a_site():
    with pytest.raises(BadRequest, match="default_site"):
        parse_target("far", Settings())
    with pytest.raises(BadRequest, match="the sites are: prod"):
        parse_target("prd", Settings(sites={"prod": SETTINGS.sites["prod"]}))
    with pytest.raises(BadConfig, match="gone"):
        parse_target("far", Settings(default_site="gone"))


def test_login_needs_a_host_only_where_cookies_depend_on_it():
    assert parse_login_target("prod", SETTINGS).url == "https://term.example.com/?ip="
    for text in ("hub", "each", "local"):
        with pytest.raises(BadRequest):
            parse_login_target(text, SETTINGS)
    with pytest.raises(BadRequest, match="start an address with https://"):
        parse_login_target("term.example.com", Settings())
