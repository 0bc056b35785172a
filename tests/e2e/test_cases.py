import pytest

from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.sampling import sample


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", ["bash", "zsh", "dash"])
def test_case_is_exact(start, kind, case):
    check_case(start(kind, **CASE_SIZE), case)


@pytest.mark.parametrize("case", sample(CASES, every=3))
@pytest.mark.parametrize("kind", ["ash", "ttyd"])
def test_case_is_exact_with_the_same_helpers(start, kind, case):
    check_case(start(kind, **CASE_SIZE), case)
