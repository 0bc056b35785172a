import pytest

from ttyhelm.api.errors import Denied
from ttyhelm.files.listing import _matches


def test_a_globs_matches_leave_out_the_directory_and_its_parent():
    assert _matches("./.\0./..\0./.a\0", ".*", "utf-8") == [".a"]
    assert _matches("./a1/\0", "[[:alpha:]][!x]/", "utf-8") == ["a1/"]


def test_an_escaped_character_stands_for_itself():
    assert _matches("./a[1].log\0", r"a\[1\].*", "utf-8") == ["a[1].log"]


@pytest.mark.parametrize("name", ["Makefile", ".hidden.log"])
def test_the_far_side_cannot_slip_in_another_name(name):
    with pytest.raises(Denied):
        _matches(f"./logs/a.log\0./logs/{name}\0", "logs/*.log", "utf-8")
