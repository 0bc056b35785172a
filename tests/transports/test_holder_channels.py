import os
import signal

from ttyhelm.transports.holder.channels import Command, Joined, Surroundings


def test_a_command_is_hung_up_on_before_its_input_ends(tmp_path, monkeypatch):
    command, errors, killpg = Command(1), Joined(2), os.killpg
    command.start([b"/bin/cat"], Surroundings(bytes(tmp_path), {}, 0o22), errors)
    sink, sinks_at_signal = command.sink, []
    monkeypatch.setattr(os, "killpg", lambda *what: (sinks_at_signal.append(command.sink), killpg(*what)))
    command.close()
    errors.close()
    assert (sinks_at_signal, command.process.wait()) == ([sink], -signal.SIGHUP)
