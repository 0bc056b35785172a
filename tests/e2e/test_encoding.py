"""A remote bash in a real GBK locale."""

import subprocess
from dataclasses import replace

import pytest

import ttyhelm
from tests.support.programs import SCRIPTS, SHELLS, program, require
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_prompt
from tests.support.waiting import wait_until
from ttyhelm.api.errors import BadRequest

# In GBK, the second bytes of the last three are |, \ and `.
TEXT = "中億昞乣"


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    require("/usr/share/i18n/locales/zh_CN")
    directory = tmp_path_factory.mktemp("locales")
    subprocess.run([program("localedef"), "-i", "zh_CN", "-f", "GBK", directory / "zh_CN.GBK"], check=True)
    return directory


@pytest.fixture
def url(wt, ttyd, locales):
    (wt.cwd / "text").write_text(f"{TEXT}\n", encoding="gbk")
    return ttyd(shell=["env", f"LOCPATH={locales}", "LC_ALL=zh_CN.GBK", "SHELL=/bin/bash", "bash"]).url


def test_commands_and_keys_are_exact(wt, url):
    wt.ok("session", "start", url, "--encoding", "GBK", "--policy", "open")
    term, long = ttyhelm.session(), TEXT * 200
    for command, output in [
        ("echo 中|wc -l", "1\n"),
        (f'echo {TEXT} "昞"; cat text', f"{TEXT} 昞\n{TEXT}\n"),
        (f"echo {long}\necho '{long}n\x01昞n'|tr -d '\\1'", f"{long}\n{long}n昞n\n"),
        ('mkdir 昞 && cd 昞 && basename "$PWD" && cd ..', "昞\n"),
    ]:
        result = term.run(command)
        assert (result.output, result.exit_code, result.replaced) == (output, 0, False)
    result = term.run(r"printf 'a\201'")
    assert (result.output, result.replaced) == ("a\ufffd", True)

    for verb in ("run", "--"), ("send", "--enter"):
        error = wt.error(*verb, "touch ran 🙂")
        assert (error["code"], "🙂" in error["message"]) == ("bad_request", True)
    wt.ok("send", "--enter", f"echo {TEXT}|tee sent")
    wait_line(term, TEXT)
    wait_until(lambda: (wt.cwd / "sent").read_bytes() == f"{TEXT}\n".encode("gbk"), "the file")
    assert not (wt.cwd / "ran").exists()


def test_without_it_there_is_never_another_command(wt, url):
    term = ttyhelm.start(url)
    with pytest.raises(BadRequest, match="encoding"):
        term.run("echo 中|wc -l")
    assert term.run("cat text").replaced


@pytest.mark.parametrize("greeted", [False, True])
def test_without_it_keys_lose_no_pipe(wt, url, greeted):
    term = ttyhelm.start(url, policy="open")
    if greeted:
        term.run("true")
    wait_prompt(term)
    with pytest.raises(BadRequest, match="locale"):
        term.send("touch 中|wc -l", enter=True)
    term.send("touch ")
    with pytest.raises(BadRequest, match="cannot be asked"):
        term.send("中 |wc -l", enter=True)
    term.interrupt()
    assert term.run("ls").output == "text\n"


def test_without_it_keys_after_a_refusal_lose_no_pipe_at_a_slow_prompt(wt, url):
    term = ttyhelm.start(url, policy="open")
    wait_prompt(term)
    term.send("PS1='$(sleep 0.2)slow$ '", enter=True)
    wait_line(term, "slow$")
    for _ in range(2):
        with pytest.raises(BadRequest, match="locale"):
            term.send("touch 中|wc -l", enter=True)


def test_without_it_keys_for_a_nested_shell_lose_no_pipe(term, locales):
    leave_running(term, f"LOCPATH={locales} LC_ALL=zh_CN.GBK PS1='far$ ' bash --norc")
    wait_line(term, "far$")
    with pytest.raises(BadRequest, match="locale"):
        term.send("echo 中|wc -l", enter=True)
    term.send("exit 4", enter=True)
    result = term.wait_done()
    assert (result.exit_code, "printf" in result.output) == (4, False)


@pytest.mark.parametrize("kind", SHELLS)
def test_keys_are_typed_once_the_shell_has_shown_its_locale_fit(start, kind):
    term = start(kind)
    term.run("(exit 3)")
    term.send("echo $? 中|tr 3 4 >sent", enter=True)
    assert term.run("cat sent").output == "4 中\n"


@pytest.mark.own_daemon
def test_without_it_verbatim_framing_loses_no_pipe(wt, url, ttyd):
    sites, site = {"old": url, "new": ttyd().url}, '[sites.{}]\nurl = "{}"\nframing = "verbatim"\n'
    wt.configure("".join(site.format(*each) for each in sites.items()))
    old, new = (ttyhelm.start(name, name=name, policy="open") for name in sites)
    for command in "echo 中|wc -l", "echo 中 |wc -l":
        with pytest.raises(BadRequest, match="locale"):
            old.run(command)
        assert old.run("echo a|wc -l").output == new.run(command).output == "1\n"


@pytest.mark.own_daemon
def test_a_sites_encoding_holds_for_names_but_not_for_payloads(wt, url):
    wt.configure(f'[sites.old]\nurl = "{url}"\nencoding = "gbk"\npolicy = "open"')
    piped = replace(wt, executable=SCRIPTS / "wsh")("old", "--", f"echo {TEXT}|cat - text")
    assert piped.raw == f"{TEXT}\n{TEXT}\n".encode("gbk")

    term, payload = ttyhelm.start("old", policy="open"), bytes(range(256))
    (tree := wt.cwd / "here" / TEXT).mkdir(parents=True)
    (tree / "昞").write_bytes(payload)
    wt.ok("upload", tree / "昞", "億")
    wt.ok("upload", "-r", tree, ".")
    assert term.run(f"cmp 億 {TEXT}/昞 && wc -c <億").output == "256\n"
    wt.ok("download", "-r", TEXT, "back")
    assert (wt.cwd / "back" / "昞").read_bytes() == payload
    assert wt.error("upload", tree / "昞", "🙂")["code"] == "bad_request"
    assert term.run("echo 中").output == "中\n"


@pytest.mark.own_daemon
@pytest.mark.needs("dash")
def test_wsh_runs_nothing_in_a_login_shell_that_ignores_the_locale(wt, ttyd, locales):
    url = ttyd(shell=["env", f"LOCPATH={locales}", "LC_ALL=zh_CN.GBK", "SHELL=dash", "bash"]).url
    wt.configure(f'[sites.old]\nurl = "{url}"\nencoding = "gbk"\npolicy = "open"')
    outcome = replace(wt, executable=SCRIPTS / "wsh")("old", "--", "echo 億touch ran")
    assert (outcome.status, "does not read gbk" in outcome.stderr) == (255, True)
    assert not (wt.cwd / "ran").exists()


def test_it_is_kept_by_a_second_shell_and_a_reconnect(wt, url, name):
    first = ttyhelm.start(url, name=name, encoding="gbk")
    assert ttyhelm.start(like=name, name=f"{name}-2").run("cat text").output == f"{TEXT}\n"
    assert first.run("echo 億").output == "億\n"  # which the default policy lets through
    assert wt.error("session", "start", "-s", name, "--encoding", "big5")["code"] == "exists"
    first.send("exit", enter=True)
    wait_until(
        lambda: (name, "live") not in [(each.name, each.state) for each in ttyhelm.sessions()],
        "the session's end",
    )
    assert ttyhelm.start(name=name).run("cat text").output == f"{TEXT}\n"


@pytest.mark.own_daemon
def test_a_second_byte_hides_no_command_for_a_shell_in_another_locale(wt, ttyd):
    wt.ok("session", "start", ttyd().url, "--encoding", "gbk")
    with pytest.raises(BadRequest, match="locale"):
        ttyhelm.session().run("echo 億touch ran")
    with pytest.raises(BadRequest, match="locale"):
        ttyhelm.session().run(f"echo {'a' * 300}昞")
    (wt.wt_home / "policy.toml").write_text(
        '[[rules]]\npolicy = "guarded"\nprogram = "touch"\ndecision = "deny"\nreason = "it is a test"'
    )
    assert wt.error("send", "--enter", "echo 億touch ran")["code"] == "denied"
    assert wt.error("run", "--", "sh -c 'echo 億touch ran'")["code"] == "denied"
    assert not (wt.cwd / "ran").exists()


def test_an_unfit_encoding_is_refused(wt):
    assert "utf-16" in wt.error("session", "start", "--encoding", "utf-16")["message"]


def test_jupyter_carries_only_utf8_and_what_it_replaces_is_flagged(wt, jupyter):
    before = jupyter.terminals()
    assert "only UTF-8" in wt.error("session", "start", jupyter.url, "--encoding", "gbk")["message"]
    assert set(jupyter.terminals()) <= set(before)
    result = ttyhelm.start(jupyter.url).run(r"printf 'a\377b'")
    assert (result.output, result.replaced) == ("a\ufffdb", True)
