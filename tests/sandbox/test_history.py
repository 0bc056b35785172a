"""Secret files that only git still has."""

import pytest

from ttyhelm.paths import Home
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.credentials import MARKER

TEXT = "API_KEY=hunter-12345678\n"

as_one_user = pytest.mark.parametrize("project", ["ordinary"], indirect=True)


def id_of(project, name):
    return project.git("rev-parse", name).strip()


def commit_and_delete(project, name="my app/.env"):
    project.write("my app/main.py", "API_KEY = load()\n")
    project.write(name, TEXT)
    project.commit()
    project.git("rm", name)
    project.git("commit", "-m", "second")
    return id_of(project, f"HEAD~1:{name}")


def asks(project, command, **arguments):
    result = project.run(command, approved=False, **arguments)
    assert "hunter" not in str(result), command
    return result.get("code") == "needs_approval"


def test_ordinary_reading_goes_on_and_prints_no_deleted_secret(project):
    commit_and_delete(project)
    for command in "git grep API_KEY HEAD~1", "git log -p -Sload", "git -C 'my app' grep API_KEY HEAD~1":
        printed = project.run(command, approved=False)["stdout"]
        assert "API_KEY = load()" in printed and "hunter" not in printed
    assert not asks(project, "git show | rev | rev")
    project.write("other/file", "")
    assert not asks(project, "git log -p", cwd="other")
    assert not asks(project, "git grep API_KEY HEAD~1 -- ..", cwd="other")
    assert not asks(project, "git log --oneline -- 'my app/.env'")
    assert project.run(f"git show {id_of(project, 'HEAD:hello.txt')}", approved=False)["stdout"] == "hello\n"


@as_one_user
def test_whatever_would_print_a_deleted_secret_asks(project):
    blob = commit_and_delete(project)
    project.git("tag", "-m", "old", "old", blob)
    commands = [
        f"git show {blob[:7]}",
        f"git cat-file -p {blob} | base64",
        f"git diff {blob}..HEAD:hello.txt",
        f"git config --blob={blob} -l",
        f"echo {blob} | git cat-file --batch",
        f"sh -c 'git show {blob}'",
        f"/usr/bin/git show {blob}",
        "git show old",
        "git grep -ha API_KEY HEAD~1",
        "git grep API_KEY 'HEAD~1:my app'",
        "git log '-L1,1:my app/.env' HEAD~1",
        "git archive HEAD~1 | strings",
        "git fast-export HEAD",
    ]
    assert [each for each in commands if not asks(project, each)] == []
    assert project.asked[0][1] == "secrets: the model would get to see my app/.env from git's history"
    project.write(".gitattributes", "* diff\n")
    assert asks(project, "git show")


@as_one_user
def test_an_approval_shows_it_and_until_then_its_values_are_replaced(project):
    blob = commit_and_delete(project)
    boundary = Boundary(project.path, Home.from_environment())
    assert asks(project, f"git show {blob}")
    assert project.credentials.scrubbed({"out": TEXT}, boundary) == {"out": f"API_KEY={MARKER}\n"}
    result = project.run("git log -p -- 'my app/.env'")
    assert TEXT in project.credentials.scrubbed(result, boundary)["stdout"]
    assert project.run(f"git show {blob}", approved=False)["stdout"] == TEXT


@as_one_user
def test_a_secret_that_no_branch_leads_to(project):
    project.commit()
    project.write("id_rsa", TEXT)
    project.git("add", ".")
    (project.path / "id_rsa").unlink()
    blob = id_of(project, ":id_rsa")
    assert not asks(project, "git diff --cached")
    project.git("commit", "-m", "by mistake")
    commit = id_of(project, "HEAD")
    project.git("reset", "--hard", "HEAD~1")
    assert not asks(project, "git log -p --reflog")
    project.git("reflog", "expire", "--expire=now", "--all")
    assert not asks(project, f"git show {commit}")
    assert asks(project, f"git show {blob}")


@as_one_user
def test_a_repository_inside_the_workspace_and_a_bare_one(project):
    workspace, project.path = project.path, project.path / "inner"
    blob = commit_and_delete(project, ".aws/credentials")
    project.git("clone", "--bare", ".", "../bare")
    project.path = workspace
    for name in "inner", "bare":
        assert not asks(project, "git log -p", cwd=name)
        assert asks(project, f"git -C {name} show {blob}")
    # git cannot say there which files it takes for binary.
    assert asks(project, "git log -p", cwd="inner/.git") and "could not be searched" in project.asked[0][1]


@as_one_user
def test_a_history_without_secrets_never_asks(project):
    for name in ".env.example", ".npmrc", "cert.pem", "node_modules/a/test.key":
        project.write(name, "plain=true\n")
    project.git("init")
    assert not asks(project, "git diff")
    project.commit()
    for command in "git log -p --text", "git archive HEAD", "git show HEAD@{9}", "git diff @{u}":
        assert not asks(project, command)


@as_one_user
def test_a_partial_clone_that_never_fetched_the_secret(project):
    commit_and_delete(project)
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--filter=blob:none", f"file://{project.path}", "../partial")
    project.path = project.home / "partial"
    project.write("hello.txt", "changed\n")
    assert "+changed" in project.run("git diff", approved=False)["stdout"]
