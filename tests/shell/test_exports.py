import pytest

from ttyhelm.shell.exports import given_to_programs, may_export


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
