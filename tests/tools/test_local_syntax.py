"""A line for `run_command` means what it would to a shell, or is refused."""

import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.tools.local_syntax import pipeline


@pytest.mark.parametrize(
    ("command", "stages"),
    [
        ("a 'x|y' \"it's; \\$5\"|b \\| ''", [["a", "x|y", "it's; $5"], ["b", "|", ""]]),
        (r"find . -name '*.py' -exec wc {} \;", [["find", ".", "-name", "*.py", "-exec", "wc", "{}", ";"]]),
        (
            'git diff HEAD~1 a#b x=1 end$ "end$" \\\n  c\n',
            [["git", "diff", "HEAD~1", "a#b", "x=1", "end$", "end$", "c"]],
        ),
        (["grep", "a|b", "*", "$x"], [["grep", "a|b", "*", "$x"]]),
    ],
)
def test_quotes_and_pipes(command, stages):
    assert pipeline(command) == stages


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        *((f"a{each}b", "joins commands") for each in (";", "&&", " || ", "\n")),
        *((f"a {each}", "redirection") for each in (">f", "2>/dev/null", "< f", "&>f", "<<E")),
        *((f"a {each}", "variable or a substitution") for each in ("$X", '"${X}"', "$(b)", "`b`", "$'\\n'")),
        *((f"a {each}", "pattern") for each in ("*.py", "f?", "f[12]", "{a,b}")),
        ("a 2>&1 | b", "both come back"),
        ("a &", "background"),
        ("(a)", "subshell"),
        ("a ~/f", "home directory"),
        ("a # b", "comment"),
        ("a | X=1 b", "put `env` before it"),
        ("a |", "names no program"),
        (["a", ">", "f"], "plain argument"),
    ],
)
def test_other_syntax_is_refused_with_the_reason(command, reason):
    with pytest.raises(BadRequest, match=reason):
        pipeline(command)
