"""Programs that run another command, and where in their arguments it is."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from posixpath import normpath
from typing import NamedTuple

from ttyhelm.policy.arguments import leading_options
from ttyhelm.policy.commands import ASSIGN, ELSEWHERE, IN_CONTAINER, SHELLS, Command, Unknowable, Word
from ttyhelm.policy.syntax import commands_in

MAX_DEPTH = 12

_INIT_SCRIPT = re.compile(r"/+etc/(init|rc)\.d/")
_FROM_STDIN = Word("$(stdin)", known=False, splits=True)
# What these run starts in the same directory, unless one of the options is given.
_STAYS = {
    **dict.fromkeys(SHELLS, ""),
    **dict.fromkeys(
        ("builtin", "busybox", "command", "eval", "exec", "flock", "ionice", "nice", "nohup"), ""
    ),
    **dict.fromkeys(("setsid", "stdbuf", "strace", "taskset", "time", "timeout", "watch", "xargs", "{"), ""),
    "env": r"-\w*C|--c",
    "find": "-(exec|ok)dir",
    "sudo": r"-\w*[iDR]|--(ch|l)",
}


class Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    operands: int = 0  # of its own, before the command
    script: str = ""  # its options whose value is a line of shell
    joins: bool = False  # it hands the command's words to a shell


_WRAPPERS = {
    **dict.fromkeys(
        ("builtin", "busybox", "command", "coproc", "caffeinate", "nohup", "setsid", "noglob", "{"), Wrapper()
    ),
    "arch": Wrapper("-arch -d -e"),
    "chroot": Wrapper("--userspec --groups", 1),
    "chrt": Wrapper(operands=1),
    "doas": Wrapper("-u -C"),
    "env": Wrapper("-u -C -a --unset --chdir --argv0", script="-S --split-string"),
    "eval": Wrapper(joins=True),
    "exec": Wrapper("-a"),
    "flock": Wrapper("-w -E --timeout --wait --conflict-exit-code", 1, "-c --command"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "nice": Wrapper("-n --adjustment"),
    "nsenter": Wrapper("-t -S -G --target --setuid --setgid"),
    "runuser": Wrapper("-u -g -G -s --user --group --shell", script="-c --command"),
    "numactl": Wrapper("-C -N -m -i -p"),
    "parallel": Wrapper("-j -n -a -S --jobs"),
    "pdsh": Wrapper("-w -x -l -g -f -R", joins=True),
    "pkexec": Wrapper("--user"),
    "srun": Wrapper("-A -c -G -J -N -n -p -t -w --jobid"),
    "sshpass": Wrapper("-p -f -d -P"),
    "systemd-run": Wrapper("-p -u -E -M --property --unit"),
    "script": Wrapper(operands=1, script="-c --command"),
    "ssh": Wrapper("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", 1, joins=True),
    "stdbuf": Wrapper("-i -o -e --input --output --error"),
    "strace": Wrapper("-a -e -o -p -s -u -E -P --output --attach"),
    "su": Wrapper("-g -G -s --group --shell", 1, "-c --command --session-command"),
    "sudo": Wrapper(
        "-C -D -g -h -p -R -r -T -t -U -u --chdir --chroot --group --host --prompt --role --user"
    ),
    "taskset": Wrapper(operands=1),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-k -s --kill-after --signal", 1),
    "unshare": Wrapper("-R -w -S -G --root --wd --setuid --setgid"),
    "watch": Wrapper("-n -q --interval --equexit", joins=True),
    "xargs": Wrapper("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"),
}
_OPEN_A_SHELL = ("chroot", "doas", "exec", "nsenter", "ssh", "su", "sudo")  # if given no command
_LIKE_DOCKER = ("docker", "podman", "docker-compose", "nerdctl", "crictl")
_LIKE_KUBECTL = ("kubectl", "oc")
CONTAINER_TOOLS = _LIKE_DOCKER + _LIKE_KUBECTL
_CONTAINER_EXEC = Wrapper("-e -u -w --env --env-file --user --workdir --index --detach-keys", 1)


def is_wrapper(program: str) -> bool:
    return program in _WRAPPERS


def nested_commands(line: str) -> list[Command | Unknowable]:
    """Each command of a line, and all that those would run."""
    return [inner for each in commands_in(line) for inner in all_commands(each)]


def all_commands(found: Command | Unknowable, depth: int = 0) -> Iterator[Command | Unknowable]:
    """The command itself, and all that it would run."""
    if isinstance(found, Unknowable):
        yield found
    elif depth > MAX_DEPTH:
        yield Unknowable("it is nested too deeply")
    elif not found.words[0].known:
        yield Unknowable(f"the program's name, {found.words[0].text}, is only known when it runs")
    else:
        inner = list(_inner(found._replace(directories=_directories_within(found))))
        last = inner[-1].words if inner and isinstance(inner[-1], Command) else ()
        is_tail = 0 < len(last) < len(found.words) and found.words[-len(last) :] == last
        yield found._replace(words=found.words[: -len(last)] if is_tail else found.words, wraps=bool(inner))
        for each in inner:
            yield from all_commands(each, depth + 1)


def _directories_within(command: Command) -> tuple[Word, ...]:
    if command.program in CONTAINER_TOOLS:
        return (IN_CONTAINER,)
    moves = _STAYS.get(command.program)
    stays = moves is not None and not (moves and any(re.match(moves, word.text) for word in command.args))
    return command.directories if stays else (ELSEWHERE,)


def _inner(command: Command) -> Iterator[Command | Unknowable]:
    program, args = command.program, command.args
    texts = [word.text for word in args]
    if _INIT_SCRIPT.match(normpath(command.words[0].text)):
        yield command._replace(words=(Word("service"), Word(program), *args))
    elif program in SHELLS:
        yield from _of_shell(command)
    elif program == "command" and texts[:1] in (["-v"], ["-V"]):
        return
    elif program == "runuser" and "-u" not in texts:
        yield from _of_wrapper(command, _WRAPPERS["su"], args)
    elif program in ("uv", "conda", "poetry", "pipenv") and texts[:1] == ["run"]:
        yield from _of_wrapper(command, Wrapper("-n -p --name --with --python"), args[1:])
    elif program == "ip" and texts[:2] == ["netns", "exec"] and args[3:]:
        yield command._replace(words=args[3:])
    elif program in _WRAPPERS:
        yield from _of_wrapper(command, _WRAPPERS[program], args)
    elif program in _LIKE_DOCKER and "exec" in texts:
        yield from _of_wrapper(command, _CONTAINER_EXEC, args[texts.index("exec") + 1 :])
    elif program in _LIKE_KUBECTL and "--" in texts[:-1]:
        yield command._replace(words=args[texts.index("--") + 1 :])
    elif program in _LIKE_KUBECTL and "exec" in texts:
        yield from _of_wrapper(
            command, Wrapper("-c -n --container --namespace", 1), args[texts.index("exec") + 1 :]
        )
    elif program == "find":
        for index, text in enumerate(texts[:-1]):
            if text in ("-exec", "-execdir", "-ok", "-okdir"):
                words = [args[index + 1], *takewhile(lambda word: word.text != ";", args[index + 2 :])]
                # A path that was found starts with a directory, so it is no option.
                yield command._replace(words=tuple(_filled(word, "{}", "./{}") for word in words))
    elif program == "trap":
        yield from _of_script(command, [word for word in args if not word.text.startswith("-")][:1])
    elif program == "alias":
        for word in args:  # whatever follows it when it is used is not known either
            if meaning := word.text.partition("=")[2]:
                yield from _of_script(command, [Word(f'{meaning} "$@"', word.known)])
    elif program in ("source", ".") and args and args[0].text.startswith(("<(", "/dev/", "/proc/")):
        yield Unknowable("it runs a script that another command makes")


def _of_shell(command: Command) -> Iterator[Command | Unknowable]:
    args = [Word("-" + word.text[1:]) if word.text.startswith("+") else word for word in command.args]
    options, rest = _split(args, ["-o", "-O", "--rcfile", "--init-file"])
    if "-c" in options:
        yield from _of_script(command, rest[:1])
    elif rest and "-s" not in options and not rest[0].text.startswith("/dev/"):
        if rest[0].may_be_anything:
            yield Unknowable(f"{command.program} runs a script that is only known then")
    elif command.piped_into:
        yield Unknowable(f"{command.program} runs whatever comes on its stdin")


def _of_wrapper(command: Command, wrapper: Wrapper, args: Sequence[Word]) -> Iterator[Command | Unknowable]:
    valued = f"{wrapper.valued} {wrapper.script}".split()
    options, rest = _split(args, valued)
    if wrapper.operands:  # more options may follow them
        more, rest = _split(rest[wrapper.operands :], valued)
        options |= more
    for option in options.keys() & wrapper.script.split():
        yield from _of_script(command, [options[option], *rest])
    while rest and "=" in rest[0].text and command.program in ("env", "sudo", "time"):
        name, _, value = rest[0].text.partition("=")
        yield Command((Word(ASSIGN), Word(name)), given=value if rest[0].known else None)
        rest = rest[1:]
    if not rest:
        if (
            command.program == "env"
            and any("=" in word.text for word in args)
            and not options.keys() & {"-i", "-S", "--split-string"}
        ):
            yield command._replace(words=(Word("printenv"),))
        if command.piped_into and command.program in _OPEN_A_SHELL:
            yield Unknowable(f"the shell of {command.program} runs whatever comes on its stdin")
    elif wrapper.joins:
        yield from _of_script(command, rest)
    elif command.program == "xargs":
        slot = options["-I"].text if "-I" in options else "{}"
        yield command._replace(
            words=(*(_filled(word, slot, "${}") for word in rest), _FROM_STDIN), given=None
        )
    else:
        yield command._replace(words=tuple(rest))


def _filled(word: Word, slot: str, filling: str) -> Word:
    return Word(word.text.replace(slot, filling), False, word.splits) if slot in word.text else word


def _of_script(command: Command, words: Sequence[Word]) -> Iterator[Command | Unknowable]:
    if not all(word.known for word in words):
        yield Unknowable("it runs text that is only known then")
    script = " ".join(word.text for word in words)
    for each in commands_in(script, piped=command.piped_into, directories=command.directories):
        yield each._replace(is_filtered=True) if command.is_filtered and isinstance(each, Command) else each


def _split(args: Sequence[Word], valued: Sequence[str]) -> tuple[dict[str, Word], Sequence[Word]]:
    options, rest = leading_options(args, valued)
    return dict(options), rest
