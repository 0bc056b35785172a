"""The steps of a hint or a notice, worded for a model."""

from ttyhelm.api.advice import Action, Advice, NextStep

_BY_THE_USER = "{command} (the user must do this)"
_NO_TOOL = "{command}"

# `command` is the command line's wording.
FOR_MODELS: dict[Action, str] = {
    "start": "terminal_open",
    "start_like": "terminal_open(session=NAME, like={session!r})",
    "start_on": "terminal_open(session={session!r}, target=TARGET)",
    "start_local": "terminal_open(session={session!r}, target='local')",
    "restart": "terminal_open(session={session!r})",
    "stop": "terminal_close(session={session!r})",
    "stop_own": "terminal_close",
    "run": "terminal_run",
    "run_until_input": "terminal_run",
    "send": "terminal_send",
    "send_line": "terminal_send(enter=true)",
    "detach_tmux": "terminal_send(keys=['C-b', 'd'])",
    "interrupt": "terminal_send(keys=['C-c'])",
    "snapshot": "terminal_snapshot",
    "wait_done": "terminal_wait",
    "ask_human": "ask_human",
    "job_list": "job_list",
    "job_output": "job_output(job={job!r})",
    "crew_seat": "crew_seat",
    "crew_peek": "crew_peek",
    "crew_wait": "crew_peek(wait=true)",
    "crew_answer": "crew_answer",
    "crew_dismiss": "crew_dismiss",
    "attach": _BY_THE_USER,
    "login": _BY_THE_USER,
    "login_again": _BY_THE_USER,
    "login_by_cdp": _BY_THE_USER,
    "approve": _NO_TOOL,
    "deny": _NO_TOOL,
    "approvals": _NO_TOOL,
    "grants": _NO_TOOL,
    "open_page": _NO_TOOL,
    "restart_daemon": _NO_TOOL,
    "prune": _NO_TOOL,
    "log": _NO_TOOL,
    "host_on_site": "terminal_open(target=HOST, site={site!r})",
    "option_adopt_shell": "adopt_shell",
    "option_cwd": "`cwd`",
    "option_durable": "`durable`",
    "option_force": "`force`",
    "option_like": "`like`",
    "option_recursive": "`recursive`",
    "option_session": "`session`",
    "option_site": "`site`",
}


def for_model(advice: Advice) -> str:
    return advice.worded(_word)


def _word(step: NextStep) -> str:
    return FOR_MODELS[step.action].format(command=str(step), **step.arguments)
