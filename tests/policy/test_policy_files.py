import pytest

from ttyhelm.api.errors import BadConfig
from ttyhelm.policy.files import PROJECT_FILE, load_policy
from ttyhelm.policy.places import Place


def rule(decision, *lines):
    return "\n".join(["[[rules]]", f'decision = "{decision}"', 'reason = "because"', *lines, ""])


@pytest.fixture
def policy(tmp_path):
    def load(name, user="", project=""):
        (tmp_path / PROJECT_FILE).parent.mkdir(exist_ok=True)
        (tmp_path / "policy.toml").write_bytes(user.encode())
        (tmp_path / PROJECT_FILE).write_text(project)
        return load_policy(name, tmp_path, str(tmp_path))

    return load


def test_the_strictest_match_wins(policy):
    user = rule("allow", 'program = ["rm", "make"]') + rule(
        "deny", 'program = "make"', 'subcommand = "deploy"'
    )
    judge = policy("read-only", user).judge
    assert [judge(line).decision for line in ("make", "rm -rf x", "make -j4 deploy")] == [
        "allow",
        "ask",
        "deny",
    ]


def test_rules_by_site_and_path(policy):
    judge = policy("open", rule("deny", 'site = "prod"', 'path = "/data/**"')).judge
    assert judge("cat /tmp/../data/x", Place("prod")).decision == "deny"
    assert judge("echo >/data", Place("prod")).decision == "deny"
    assert judge("cat /database", Place("prod")).decision == "allow"
    assert judge("cat /data/x", Place("lab")).decision == "allow"


@pytest.mark.parametrize(
    ("cwd", "line", "decision"),
    [
        ("/data", "cat x", "deny"),
        ("/", "cd data && wc <x", "deny"),
        ("/srv", "cd /nowhere; cat ../data/x", "deny"),
        ("/data", "cd /srv && cat /srv/x", "allow"),
        ("/home/ada", "cat notes/x", "deny"),
        ("/srv", "cat private/x", "deny"),
        ("/srv", "cat x", "allow"),
    ],
)
def test_path_rules_see_the_real_path(policy, cwd, line, decision):
    judge = policy("open", rule("deny", 'path = ["/data/**", "~/notes/**", "private/*"]')).judge
    assert judge(line, Place(directory=cwd)).decision == decision


def test_a_rule_names_a_program_by_its_path(policy):
    user = rule("allow", 'program = [".venv/bin/pytest", "./check", "/opt/app/bin/*"]')
    judge, place = policy("guarded", user).judge, Place(directory="/opt/app")
    for line in ".venv/bin/pytest -x", "./.venv/bin/pytest", "./check", "bin/tool", "cd bin && ./tool":
        assert judge(line, place).decision == "allow", line
    for line in "pytest", "check", "/x/.venv/bin/pytest", "cd /x; bin/tool", "bin/../tool":
        assert judge(line, place).decision == "ask", line


def test_a_default_of_ones_own_replaces_the_inherited_table(policy):
    judge = policy("mine", '[policies.mine]\nextends = "guarded"\ndefault = "deny"').judge
    assert [judge(line).decision for line in ("ls", "touch /tmp/x", "reboot")] == ["deny", "deny", "ask"]


def test_rules_for_guarded_hold_in_relaxed(policy):
    assert (
        policy("relaxed", rule("deny", 'policy = "guarded"', 'program = "make"')).judge("make").decision
        == "deny"
    )


def test_a_project_can_only_tighten(policy):
    project = '[policies.read-only]\ndefault = "allow"\n' + rule("allow") + rule("deny", 'program = "cat"')
    judge = policy("read-only", project=project).judge
    assert [judge(line).decision for line in ("touch x", "cat x", "ls")] == ["ask", "deny", "allow"]


def test_a_policy_of_ones_own_saved_on_windows(policy):
    user = '\ufeff[policies.mine]\r\nextends = "read-only"\r\ndefault = "deny"\r\n'
    assert [policy("mine", user).judge(line).decision for line in ("ls", "make")] == ["allow", "deny"]


@pytest.mark.parametrize(
    ("mistake", "line", "named"),
    [
        ('progam = "rm"', 8, "program"),
        ("program = 1", 8, "program"),
        ("program = rm", 8, "TOML"),
        ('args = "("', 5, "regular expression"),
        ('program = "rm"\nmatch = ["ls"]', 5, "does not match"),
        ('program = "rm"\nnot_match = ["sudo rm x"]', 5, "matches"),
        ('program = "git push"', 5, "subcommand"),
        ('[policies.mine]\ndefault = "Deny"', 9, "allow, ask, deny"),
        ('[policies.mine]\ndefault = "DENY"', 9, "allow, ask, deny"),
        ('[policies.mine]\nallows = ["reads"]', 9, "scratch"),
        ('effect = "write"', 8, "scratch"),
        ('policy = "gaurded"', 5, "guarded"),
    ],
)
def test_a_broken_file_names_its_line(policy, mistake, line, named):
    with pytest.raises(BadConfig) as refusal:
        policy("open", rule("ask", 'program = "x"') + rule("ask", mistake))
    assert f"line {line}" in str(refusal.value) and named in str(refusal.value)
