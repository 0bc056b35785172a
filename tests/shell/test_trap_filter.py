import pytest

from ttyhelm.shell.trap_filter import TrapFilter

TRAP = b'{ __wt_failed "$?" "$BASH_SUBSHELL" "$_"; } 19>&1 2>/dev/null >&2\r\n'


@pytest.mark.parametrize("cut", [0, len("{ __wt_"), 30, len(TRAP) - 2, len(TRAP) - 1])
def test_a_trap_is_dropped_although_it_comes_in_two_pieces(cut):
    traps = TrapFilter()
    assert traps.feed(b"a\r\n" + TRAP[:cut]) + traps.feed(TRAP[cut:] + b"b") == b"a\r\nb"


def test_what_only_starts_like_one_is_kept():
    traps = TrapFilter()
    shown = traps.feed(b"{ __wt_a") + traps.feed(b" b\n{ __wt_c")
    assert shown + traps.release() == b"{ __wt_a b\n{ __wt_c"
