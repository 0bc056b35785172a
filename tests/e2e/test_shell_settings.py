"""Options, traps, hooks and pagers of the user's, next to our helpers."""

import pytest

from tests.support.programs import SHELLS


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_an_unset_variable_fails_only_the_command(start, kind):
    session = start(kind)
    for failing in ("echo $nope; touch ran", "f() { echo $nope; touch ran; }\nf\ntouch ran"):
        result = session.run(f"set -eu; mkdir -p sub; cd sub; kept=yes\n{failing}")
        assert (bool(result.exit_code), result.session_ended) == (True, False)
        assert "nope" in result.output
        assert session.run('echo "$kept ${PWD##*/}"; ls').output == "yes sub\n"


@pytest.mark.parametrize("kind", ["bash", "zsh"])
def test_errexit_holds_next_to_nounset(start, kind):
    session = start(kind)
    for command, output, status in [
        ("(false; echo no); echo no", "", 1),
        ("{ false; echo no; } | cat; echo no", "", 1),
        ("if false; then :; fi; false || echo a; ! true; echo b", "a\nb\n", 0),
        ("set +e; false; echo a", "a\n", 0),
        ("sh -c 'exit 7'\necho no", "", 7),
        ("trap 'echo caught' ERR; false; echo no", "caught\n", 1),
    ]:
        result = session.run(f"set -euo pipefail; {command}")
        assert (result.output, result.exit_code) == (output, status), command


@pytest.mark.parametrize("kind", ["dash", "ash"])
def test_errexit_holds_next_to_nounset_without_an_err_trap(start, kind):
    result = start(kind).run("set -eu; false || echo a; sh -c 'exit 7'; echo no")
    assert (result.output, result.exit_code) == ("a\n", 7)


@pytest.mark.parametrize("kind", ["bash", "zsh"])
@pytest.mark.parametrize("unseen", [". ./lines", "run=.; $run ./lines", "earlier"])
def test_code_out_of_sight_never_runs_on_after_a_failure(wt, start, kind, unseen):
    (wt.cwd / "lines").write_text("echo $nope\ntouch ran\n")
    session = start(kind)
    session.run("earlier() { trap : ERR; false; touch ran; }")
    assert session.run(f"set -eu; {unseen}; touch ran").exit_code
    assert not (wt.cwd / "ran").exists()
