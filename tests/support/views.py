"""A look at a terminal, made up for the code that only judges one."""

from dataclasses import dataclass

from ttyhelm.transports.base import Foreground


def job(command, *, is_shell=False, is_relay=False, line_editing=False, reading=True):
    return Foreground(
        command=command,
        is_shell=is_shell,
        is_relay=is_relay,
        is_remote=is_relay,
        line_editing=line_editing,
        reading=reading,
    )


BASH = job("bash", is_shell=True, line_editing=True)
DASH = job("dash", is_shell=True)
SSH = job("ssh", is_relay=True)


@dataclass
class Look:
    """Stands in for a View. By default it is of a far terminal that has long been quiet at a prompt."""

    line: str = "box$ "
    job: Foreground | None = None
    group: int | None = None
    quiet_for: float = 60
    since_input: float = 60
    since_run: float = 60
    since_prompt: float = 60
    prompt_drawn: bool = True
    prompt_erased: bool = False
    alt_screen: bool = False
    on_last_row: bool = False
    paste_mode: bool = False
    hides_input: bool = False
    login_pending: bool = False
    connecting: bool = False
    last_lines: tuple[str, ...] = ()

    @property
    def program(self):
        return None if self.job is SSH else self.job

    @property
    def reading(self):
        return self.program and self.program.reading
