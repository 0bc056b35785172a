import msgspec
import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.config import Settings, Site, Step
from ttyhelm.transports.gateway_steps import Steps
from ttyhelm.transports.targets import parse_login_target, parse_target

HOST, HOP, SUDO = Step("Opt> $", "{target}"), Step(r"\$ $", "ssh {target}"), Step(r"\$ $", "sudo -i")
SETTINGS = Settings(sites={"a b": Site(command=["go", "--to={target}"]), "one": Site(command=["go"])})

# Each has the steps, then what is shown after each answer, with the move that two seconds of it bring.
STORIES = {
    "a menu": ([HOST], {"Hello": "wait", "Hello\nOpt> ": "web1", "web1\n": "wait", "web1\n$ ": "arrive"}),
    "the menu comes back": ([HOST], {"Opt> ": "web1", "none\nOpt> ": "fail"}),
    "another menu comes": ([HOST], {"Opt> ": "web1", "[Host]> ": "fail"}),
    "a shell before the menu": ([HOST], {"$ ": "wait"}),
    "one prompt twice": ([HOST, Step("Opt> $", "1")], {"Opt> ": "web1", "users\nOpt> ": "1", "$ ": "arrive"}),
    "a hop that fails": ([HOP, SUDO], {"jump$ ": "ssh web1", "refused\njump$ ": "fail"}),
    "a clock in its prompt": ([HOP], {"09:59 jump$ ": "ssh web1", "refused\n10:00 jump$ ": "fail"}),
    "a hop with no way back": (
        [Step(r"\$ $", "exec ssh {target}")],
        {"$ ": "exec ssh web1; exit", "\n$ ": "arrive"},
    ),
    "the same at an odd prompt": (
        [Step("> $", "ssh {target}; exit")],
        {"ready> ": "ssh web1; exit", "\nready> ": "arrive"},
    ),
    "another program's exec": (
        [Step(r"\$ $", "docker exec -it {target} sh")],
        {"$ ": "docker exec -it web1 sh", "No such container\n$ ": "fail"},
    ),
    "an exit that may not come": (
        [Step(r"\$ $", "ssh {target} && exit")],
        {"$ ": "ssh web1 && exit", "refused\n$ ": "fail"},
    ),
    "a step on the host": ([Step(r"\$ $", "cd /srv")], {"$ ": "cd /srv", "\n$ ": "arrive"}),
    "a password": ([Step("assword", "sesame"), HOST], {"Password: ": "ask_person", "Opt> ": "web1"}),
    "a wide pattern": ([Step(": $", "1")], {"OTP code: ": "ask_person", "Account: ": "1"}),
    "a host key": ([HOST], {"continue connecting (yes/no/[fingerprint])? ": "ask_person"}),
}


@pytest.mark.parametrize(("steps", "story"), STORIES.values(), ids=list(STORIES))
def test_moves(steps, story):
    way = Steps(steps, "web1")
    moves = [way.next_move(shown, 2) for shown in story]
    assert [each.text if each.kind == "send" else each.kind for each in moves] == list(story.values())


@pytest.mark.parametrize(
    ("line", "is_gateways"),
    [("$ ", True), ("web1$ $ ", True), ("web1$ [Host]> ", True), ("web1$ ", False), ("web1:/srv$ ", False)],
)
def test_a_prompt_after_the_arrival(line, is_gateways):
    way = Steps([HOP], "web1")
    assert [way.next_move(shown, 2).kind for shown in ("$ ", "\nweb1$ ")] == ["send", "arrive"]
    assert way.prompts.is_gateways(line) == is_gateways


def test_nothing_is_sent_where_input_is_hidden():
    assert Steps([HOST], "web1").next_move("Opt> ", 2, hides_input=True).kind == "ask_person"


@pytest.mark.parametrize("host", ["i-0ab", "root@db", "arn:aws:ecs:eu-west-1:1:task/a/b", "数据库", "::1"])
def test_host_is_one_word_and_survives_being_shown(host):
    target = parse_target(host, SETTINGS, "a b")
    assert target.argv == ["go", f"--to={host}"]
    assert parse_target(str(target), SETTINGS) == target


@pytest.mark.parametrize(
    "host",
    ["", "-x", "a@-x", "a\nb", "a\n", "a\rb", "a b", "a;b", "$(a)", "a,b=c", "@file", "a/../b", "http://a"],
)
def test_not_a_host(host):
    with pytest.raises(BadRequest):
        parse_target(host, SETTINGS, "a b")


def test_site_with_one_host():
    assert str(parse_target("one", SETTINGS)) == "site://one"
    with pytest.raises(BadRequest, match="cannot lead"):
        parse_target("site://one/db", SETTINGS)
    with pytest.raises(BadRequest, match="not a web terminal"):
        parse_login_target("one", SETTINGS)


@pytest.mark.parametrize(
    "site",
    [
        {},
        {"url": "http://a", "command": ["go"]},
        {"url": "http://a", "steps": [{"expect": "a", "send": "b"}]},
        {"command": ["go {target}"]},
        {"command": ["go", "{Target}"]},
        {"command": ["go"], "recipe": "drogo"},
        {"command": ["go"], "steps": [{"expect": "(", "send": "b"}]},
        {"command": ["go"], "steps": [{"expect": ".*", "send": "b"}]},
        {"command": ["go"], "steps": [{"expect": "a", "send": "b\nc"}]},
    ],
)
def test_not_a_site(site):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(site, Site)
