import pytest

from ttyhelm.shell.exports import UNKNOWN_NAMES, given_to_programs, may_call_function, may_export, names_used


@pytest.mark.parametrize(
    ("line", "exports", "given"),
    [
        ("make test", False, ""),
        ("A=1 B='x; y' make | C=$(id -u) tee", False, "A B C"),
        ("while true; do env A=1 make; done", False, "A"),
        ("export A=1 B=2; make", True, ""),
        ("PATH=/opt:$PATH; B=2 make", True, "B"),
        ("cd app && . venv/bin/activate", True, ""),
        ("echo 'x; export A=1'", False, ""),
    ],
)
def test_what_a_line_does_to_variables(line, exports, given):
    assert (may_export(line), given_to_programs(line)) == (exports, set(given.split()))


@pytest.mark.parametrize(
    ("line", "may_call"),
    [
        ("workon staging", True),
        ("cd app && A=1 nvm use 20", True),
        ("sudo make install 2>&1 | tee log", False),
        ("for n in 1 2; do ./migrate $n; done; read line", False),
    ],
)
def test_a_name_that_is_no_known_program_may_be_a_function(line, may_call):
    assert may_call_function(line) == may_call


@pytest.mark.parametrize(
    "line",
    [
        'x=$(eval "$code")',
        'echo "$(eval "$code")"',
        "builtin source ./f",
        "if true; then A=1 . ./f; fi",
        r"\. f",
        'A="x y" eval $code',
        'true && "$action" now',
        pytest.param("#" * 20_000 + "\nship", id="long"),
        "rm ${!1}",
        "rm ${(@P)name}",
    ],
)
def test_a_line_can_reach_variables_that_it_does_not_name(line):
    assert UNKNOWN_NAMES in names_used(line)


@pytest.mark.parametrize(
    "line",
    ["find . -name x", "cp a . && ls", "cat source x", 'echo "${!list[@]}"', "docker run --name=a $IMAGE"],
)
def test_others_name_all_of_theirs(line):
    assert UNKNOWN_NAMES not in names_used(line)


def test_each_program_of_a_line_may_be_a_function():
    line = 'if A=1 ship-it; then rm "$(target)/$D" `old` >log; fi'
    assert names_used(line) == {"D", "f:ship-it", "f:rm", "f:target", "f:old"}


@pytest.mark.parametrize(
    "before",
    [
        "T=$(date +%F)-dev",
        r"X=a\ b",
        r'X="a \" b"',
        "X=${A:-a b}",
        'X="$(cat "a b")"',
        "2>&1",
        "> log",
        "time -p",
    ],
)
def test_a_function_is_found_whatever_comes_before_it(before):
    assert "f:ship" in names_used(f"{before} ship")
