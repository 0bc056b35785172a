import pytest

from ttyhelm.shell.prompts import QUESTIONS, prompt_kind


@pytest.mark.parametrize(
    "line", ["$ ", "me@db:~$ ", "[root@db /]# ", "db% ", "me@db ~/src> ", "➜  src ", "❯ "]
)
def test_shell_prompts(line):
    assert prompt_kind(line) == "shell"


@pytest.mark.parametrize("line", [">>> ", "(gdb) ", "(Pdb) ", "sqlite> ", "postgres=# ", "> "])
def test_other_prompts_are_not_a_shells(line):
    assert prompt_kind(line) == "repl"


@pytest.mark.parametrize(
    "line",
    [
        "[sudo] password for me: ",
        "Continue? [y/N] ",
        "(y or n) ",
        "--More--",
        "Name: ",
        "Press Enter to go on",
    ],
)
def test_questions(line):
    assert prompt_kind(line) in QUESTIONS


@pytest.mark.parametrize(
    "line", ["", "Compiling main.c: ", "Building... ", "Downloading 45%", "####     45% "]
)
def test_work_in_progress_is_neither(line):
    assert prompt_kind(line) is None
