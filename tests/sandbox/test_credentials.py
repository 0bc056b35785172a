"""The workspace's own secrets."""

from ttyhelm.paths import Home
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.credentials import MARKER, Credentials

SECRET = {
    ".env": "A=hunter",
    "app/.env.production.local": "A=hunter",
    "app/prod.env": "A=hunter",
    "config/secrets.yaml": "a: hunter",
    "server.pem": "-----BEGIN PRIVATE KEY-----\nhunter",
    ".aws/credentials": "hunter",
    ".npmrc": "//host/:_authToken=hunter",
}
PLAIN = {
    ".env.example": "hunter",
    "cert.pem": "hunter",
    "app/.npmrc": "hunter=true",
    "node_modules/a/t.key": "hunter",
}


def test_no_command_can_open_a_secret_under_any_name(project):
    for name, text in (SECRET | PLAIN).items():
        project.write(name, text)
    (project.path / "link").symlink_to(".env")
    (project.path / "alias").hardlink_to(project.path / ".env")
    found = project.run("grep -Rl hunter .", approved=False)["stdout"]
    assert sorted(found.split()) == sorted(f"./{name}" for name in PLAIN)
    result = project.sh("mv .env moved; cp .env copy; ln .env third; echo >.env; cat moved copy third")
    assert "hunter" not in result["stdout"] and "access='secrets'" in result["next"]
    assert project.sh("cat .env", access="secrets")["stdout"] == "A=hunter"
    assert project.sh("mv .aws plain; mv app node_modules")["exit_code"] == 0
    for name in "link", "alias", "plain/credentials", "node_modules/app/prod.env":
        assert project.call("file_read", path=name)["code"] == "needs_approval"


def test_a_secret_that_is_named_asks_until_it_is_approved_and_again_once_it_changes(project):
    project.write(".env", "A=hunter")
    assert project.call("file_edit", path=".env", old="A=h", new="")["code"] == "needs_approval"
    assert project.run("cat .env", approved=False)["message"].endswith("the model would get to see .env")
    assert project.run("cat .env")["stdout"] == "A=hunter"
    assert project.call("file_read", path=".env")["content"] == "A=hunter"
    project.write(".env", "A=hunter\nB=new")
    assert project.call("file_read", path=".env")["code"] == "needs_approval"
    assert project.call("file_write", path="copy", content=MARKER)["code"] == "bad_request"


def test_secret_values_are_taken_out_of_a_result_and_ordinary_ones_stay(tmp_path):
    (tmp_path / ".env").write_text(
        'export API_KEY="sk-12345678"\nDB_PASSWORD=postgres\nMODE=development\nDB=pg://app:s3cret-pw@db/app\n'
        "AUTH_URL=http://localhost:3000\nWEBHOOK=https://example.com/T0/B0\n"
    )
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_text("url = https://me:ghp_12345678@example.com/a.git")
    ordinary = "postgres development http://localhost:3000"
    text = f"sk-12345678 s3cret-pw ghp_12345678 DB_PASSWORD=postgres https://example.com/T0/B0 {ordinary}"
    result = Credentials().scrubbed({"jobs": [{"output": text}]}, Boundary(tmp_path, Home.from_environment()))
    assert result == {"jobs": [{"output": f"{MARKER} " * 5 + ordinary}]}


def test_git_compares_a_tracked_secret_and_prints_no_version_of_it(project):
    project.write("my app/.env", "status=hunter")
    project.commit()
    assert project.run("git --no-pager status --short", approved=False)["stdout"] == ""
    project.write("my app/.env", "status=hunter2")
    project.write("hello.txt", "changed\n")
    assert project.run("git diff | grep ^+c", approved=False)["stdout"] == "+changed\n"
    verbs = "diff --color", "diff -a", "log -p", "grep status", "grep status HEAD"
    assert [each for each in verbs if "hunter" in project.run(f"git {each}")["stdout"]] == []
    assert "hunter2" in project.run("git diff 'my app/.env'")["stdout"] and project.asked
