"""What a grant covers. These lines are only judged."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.policy.files import load_policy
from ttyhelm.policy.permissions import NoSafeGrant, permissions_for, upload_permissions
from ttyhelm.policy.places import Place

APP = Place(directory="/srv/app", user="deploy")
FED = APP._replace(piped=True)


@pytest.fixture(scope="module")
def needs(tmp_path_factory):
    guarded = load_policy("guarded", tmp_path_factory.mktemp("config"))

    def needs(line, place=APP):
        verdict = guarded.judge(line, place)
        assert verdict.decision == "ask", line
        return permissions_for(line, verdict.parts, place)

    return needs


def covers(needs, granted, line, place=APP):
    try:
        return all(each.is_among(granted) for each in needs(line, place))
    except NoSafeGrant:
        return False


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("git status && make test 2>&1 | tail -n $n", ["exactly `make test` in /srv/app"]),
        ("sudo systemctl restart nginx", ["exactly `sudo systemctl restart nginx` in any directory"]),
        ("cd web && .venv/bin/pytest -q", ["exactly `.venv/bin/pytest -q` in /srv/app/web"]),
        ("make; rm '*'", ["exactly `make` in /srv/app", "exactly `rm '*'` in /srv/app"]),
        ("python3 manage.py check", ["exactly `python3 manage.py check` in /srv/app"]),
        ("make > /tmp/log", ["exactly `make` in /srv/app"]),
        (". env.sh && make", ["the whole line `. env.sh && make` in /srv/app"]),
        ("date >> log", ["the whole line `date >> log` in /srv/app"]),
        ("STAGE=test make", ["the whole line `STAGE=test make` in /srv/app"]),
    ],
)
def test_only_the_parts_that_ask_are_granted(needs, line, rules):
    assert list(map(str, needs(line))) == rules


@pytest.mark.parametrize(
    "line",
    [
        *("rm *", "rm -rf $dir", 'rm "$(cat list)"', "rm a{1,2}", "ls | xargs rm", "$tool x", 'eval "$x"'),
        *("python3", "python3 -i a.py", "python3 -", "node", "sudo -s", "sudo -u postgres -i", "su postgres"),
        *("env -C / python3", "cat a | sh", "cat a | python3", "psql < a.sql", "docker run -it ubuntu bash"),
        *("bash /tmp/a.sh", "cd /tmp && ./a", "kubectl apply --filename=/tmp/a", "PATH=/tmp/bin make"),
        *("cd $d && make", "echo $x > conf", "STAGE=$s make", "sh -c 'rm $x'", "ssh db1 'rm *'"),
        *(
            r"find . -exec rm {} \;",
            "for f in *; do rm ./$f; done",
            "cat /tmp/a > conf",
            "make " + "a" * 1000,
        ),
        *("cd - && make", "popd; make", "cd a* && make", "python3 -u -i a.py"),
        *("sh -c 'cd $d && make'", "sh -c 'echo $x > conf'", "make $(mktemp)", "make <<EOF\n$x\nEOF"),
    ],
)
def test_what_could_mean_anything_has_no_grant(needs, line):
    with pytest.raises(NoSafeGrant):
        needs(line)


@pytest.mark.parametrize(
    ("granted", "other"),
    [
        *(("make", each) for each in ("make clean", "sudo make", "./make", "A=1 make", "make; rm a")),
        *(("make", each) for each in ("cd b && make", "cd b; make", "echo a | make", "make > conf")),
        ("make", "ssh db2 'cd /srv/app && make'"),
        ("systemctl restart nginx", "ssh db2 systemctl restart nginx"),
        ("ssh db1 systemctl restart nginx", "ssh db2 systemctl restart nginx"),
        ("sudo make", "sudo -u postgres make"),
        ("rm -r '~'", "rm -r ~"),
        ("rm '*'", "rm *"),
        ("rm 'a b'", "rm a b"),
        ("date >> log", "date > log"),
        ("STAGE=test make", "STAGE=prod make"),
        ("echo del a | redis-cli", "echo del b | redis-cli"),
    ],
)
def test_a_grant_covers_nothing_wider(needs, granted, other):
    assert not covers(needs, needs(granted), other)


def test_a_grant_keeps_to_its_directory_and_its_input(needs):
    granted, root = needs("./deploy.sh"), Place(directory="/")
    assert covers(needs, granted, "cd /srv/app && ./deploy.sh | tail", root)
    assert not covers(needs, granted, "./deploy.sh", root)
    assert not covers(needs, granted, "./deploy.sh", FED)
    assert covers(needs, needs("./deploy.sh", FED), "./deploy.sh")
    for line, place in [
        ("cat > conf", FED),
        ("kubectl apply -f -", FED),
        ("psql", FED),
        ("sudo sh -c 'cat > conf'", FED),
        ("make", Place()),
        ("bash a.sh", Place(directory="/tmp")),
    ]:
        with pytest.raises(NoSafeGrant):
            needs(line, place)


WORDS = st.lists(st.text("ab *?[]{},.^$+|()\\'\"`;&<>#!=é\n", min_size=1, max_size=6), min_size=1, max_size=3)
QUOTINGS = st.sampled_from(
    [shlex.quote, lambda word: '"' + "".join("\\" * (each in '$`"\\') + each for each in word) + '"']
)


@settings(max_examples=200)
@given(st.sampled_from(["rm --", "./deploy", "sudo touch --"]), WORDS, WORDS, QUOTINGS)
def test_a_grant_matches_its_own_command_and_no_other(needs, program, words, others, quote):
    line = " ".join([program, *map(quote, words)])
    try:
        granted = needs(line)
    except NoSafeGrant:  # the grammar misreads some lines, which then hide what they run
        assert any(each in line for each in "$`\n\\")
        return
    (permission,) = granted
    assert shlex.split(permission.text) == [*program.split(), *words]
    assert covers(needs, granted, line) and covers(needs, granted, f"ls && {line}")
    assert covers(needs, granted, " ".join([program, *map(quote, others)])) == (others == words)


@pytest.mark.parametrize(
    "path",
    [
        "/etc/app.conf",
        "/home/a",
        "/home/a/.bashrc",
        "/srv/app/.git/hooks/x",
        "/opt/bin/x",
        "/var/spool/cron/a",
        "x",
    ],
)
def test_no_upload_is_granted_where_any_contents_could_run(path):
    with pytest.raises(NoSafeGrant):
        upload_permissions(["/srv/app/a", path], replacing=False)
