"""The command cases, over a real OpenSSH and a real JupyterLab."""

import os
import shlex

import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.sampling import sample


def start_in_workspace(wt, target):
    session = ttyhelm.start(target, policy="open", **CASE_SIZE)
    assert session.run(f"cd {shlex.quote(str(wt.cwd))} && echo $FAR_SIDE").output == "yes\n"
    return session


@pytest.mark.parametrize("case", sample(CASES, every=4))
def test_case_is_exact_over_ssh(wt, sshd, case):
    os.environ["PATH"] = sshd.path  # the `wt` fixture puts the environment back
    check_case(start_in_workspace(wt, sshd.url), case)


@pytest.mark.parametrize("case", sample([case for case in CASES if case != "invalid_utf8"], every=3))
def test_case_is_exact_over_jupyter(wt, jupyter, case):
    check_case(start_in_workspace(wt, jupyter.url), case)
