"""Small git repositories."""

import subprocess

from tests.support.programs import program


def git(directory, *args):
    line = [program("git"), "-C", directory, "-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    return subprocess.run([*line, *args], check=True, capture_output=True, text=True).stdout


def commit_all(directory):
    git(directory, "add", "--all")
    git(directory, "commit", "--quiet", "--allow-empty", "--message=Change")


def make_repository(directory, files):
    """A repository on the branch `main`, with one commit of these texts."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    git(directory, "init", "--quiet", "--initial-branch=main")
    commit_all(directory)
    return directory
