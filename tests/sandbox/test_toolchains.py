"""What becomes readable for a toolchain's sake, and what beside it does not."""

import os
from pathlib import Path

CREDENTIALS = """
.ssh/id_rsa .npmrc .pyenv/versions/3/pip.conf .pyenv/.git/config .nvm/.npmrc .nvm/versions/node/v1/etc/npmrc
.cargo/credentials.toml .cargo/config.toml .local/bin/deploy .local/share/uv/credentials/credentials.toml
.local/share/uv/tools/ruff/uv-receipt.toml .local/lib/keyring conda/.condarc conda/conda-meta/state
conda/envs/other/bin/python conda/etc/conda/condarc bin/backup lib/notes
"""


def install(project, program, *files):
    """A program that prints its name, if it can read the files."""
    for file in files:
        project.write(f"../{file}", "")
    reads = "".join(f"cat {project.home}/{file} && " for file in files)
    return project.write(f"../{program}", f"#!/bin/sh\n{reads}echo {Path(program).name}\n", 0o755)


def test_the_toolchains_on_path_run_and_the_rest_of_home_is_not_there(project):
    install(
        project, ".pyenv/shims/python", ".pyenv/versions/3/lib/x", ".pyenv/libexec/pyenv", ".pyenv/version"
    )
    install(project, ".nvm/versions/node/v1/bin/node", ".nvm/versions/node/v1/lib/node_modules/npm/x")
    install(project, ".cargo/bin/rustup", ".rustup/toolchains/stable/x", ".rustup/settings.toml")
    install(project, ".local/bin/uv", ".local/share/uv/python/3/x")
    install(project, "conda/bin/conda", "conda/lib/x")
    ruff = install(project, ".local/share/uv/tools/ruff/bin/ruff", ".local/share/uv/tools/ruff/pyvenv.cfg")
    (project.home / ".local/bin/ruff").symlink_to(ruff)
    for name in CREDENTIALS.split():
        project.write(f"../{name}", "MARKER")
    (project.home / ".local/bin/key").symlink_to("../../.ssh/id_rsa")
    (project.home / "conda/share").symlink_to("../.ssh")
    entries = ".pyenv/shims", ".nvm/versions/node/v1/bin", ".cargo/bin", ".local/bin", "conda/bin", "bin", ""
    os.environ["PATH"] = ":".join([*(f"{project.home}/{each}" for each in entries), "/usr/bin:/bin"])

    programs = ["python", "node", "rustup", "uv", "conda", "ruff"]
    result = project.sh(f"{'; '.join(programs)}; grep -Rl MARKER ..; touch ../conda/lib/x ../.cargo/bin/x")
    assert result["stdout"].split() == programs
    assert result["stderr"].count("Read-only file system") == 2


def test_a_virtual_environment_shows_an_interpreter_and_nothing_else(project):
    """A command can write one, so it may lead anywhere."""
    install(project, "pythons/3.1/bin/python3", "pythons/3.1/lib/python3.1/os.py")
    (project.home / "pythons/3").symlink_to("3.1")
    for name in ".ssh/bin/python", ".ssh/lib/key", "bin/python", "lib/key":
        project.write(f"../{name}", "MARKER")
    for venv, prefix in ("app/.venv", "pythons/3"), ("a", ".ssh"), ("b", "."):
        project.write(f"{venv}/pyvenv.cfg", f"home = {project.home}/{prefix}/bin\n")
        (project.path / venv / "bin").mkdir()
        name = "python3" if prefix == "pythons/3" else "python"
        (project.path / venv / "bin/python").symlink_to(project.home / prefix / "bin" / name)
    project.write("app/.venv/bin/touch", "#!/bin/sh\necho not the system one\n", 0o755)
    (project.path / ".venv").symlink_to("../.ssh")
    assert project.run("python", cwd="app")["stdout"] == "python3\n"
    assert project.run("touch x", cwd="app")["stdout"] == ""
    assert project.sh("grep -Rl MARKER ..")["stdout"] == ""
    project.run("python", cwd="app", approved=False, access="outside")
    assert project.asked[0][0] == f"{project.path}/app/.venv/bin/python"
