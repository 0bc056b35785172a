"""Servers that are slow to start, and so are shared by all the tests of a worker."""

import pytest

from tests.support.cli import Wt
from tests.support.jupyter import serve_jupyter
from tests.support.programs import PATH, from_conda_forge
from tests.support.sampling import slow
from tests.support.sshd import serve_sshd


@pytest.fixture(scope="session")
def far_user(tmp_path_factory):
    root = tmp_path_factory.mktemp("far")
    return Wt.fresh(root, root / "wt")


@pytest.fixture(scope="session")
def jupyter(far_user):
    """Under the kind of path that a JupyterHub gives its users."""
    with serve_jupyter(env=far_user.env, cwd=far_user.cwd, base_path="/user/ada/") as server:
        yield server


@pytest.fixture(scope="session", params=["present", *slow("3.6")])
def far_python(request):
    """The far side's variables, for a holder to run on this Python or on the oldest that it supports."""
    if request.param == "present":
        return {}
    return {"PATH": f"{from_conda_forge('python', request.param).parent}:{PATH}"}


@pytest.fixture(scope="session")
def sshd(far_user):
    with serve_sshd(env=far_user.env, cwd=far_user.cwd) as server:
        yield server
