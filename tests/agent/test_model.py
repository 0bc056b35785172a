"""Rate limits, outages and full windows."""

import json

import pytest

import ttyhelm
from tests.agent.support import altered, both_formats, echo, refusal
from tests.support.model import Say, Use
from ttyhelm.agent.context_window import GAP
from ttyhelm.agent.events import Usage

AT_ONCE = {"Retry-After": "0"}


@both_formats
def test_rate_limits_and_outages_are_retried(scripted, wire):
    faults = [refusal(status, "later", **AT_ONCE) for status in (429, 500, 503, 529)]
    model = scripted(echo, wire, faults)
    with ttyhelm.Agent() as agent:
        assert agent.chat("hi") == "heard: hi"
    assert (faults, len(model.log)) == ([], 1)


@both_formats
def test_a_lasting_outage_is_reported_with_the_conversation_intact(scripted, wire):
    model = scripted(echo, wire, [altered(bytes)] + [refusal(503, "down for repairs", **AT_ONCE)] * 5)
    with ttyhelm.Agent() as agent:
        agent.chat("first")
        with pytest.raises(ttyhelm.Error, match="HTTP 503: down for repairs") as caught:
            agent.chat("second")
        agent.chat("third")
    assert caught.value.code == "unreachable"
    assert "\n".join(model.log[-1].said) == "first\nsecond\nthird"


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (refusal(401, "bad key"), "bad_config"),
        (refusal(500, "for good", **{"x-should-retry": "false"}), "unreachable"),
        (refusal(400, "no tools here"), "bad_request"),
        (refusal(429, "tomorrow", **{"Retry-After": "86400"}), "unreachable"),
        (altered(lambda stream: stream.replace(b'"stop"', b'"length"')), "too_large"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(scripted, fault, code):
    scripted(echo, faults=[fault])
    with ttyhelm.Agent() as agent, pytest.raises(ttyhelm.Error) as caught:
        agent.chat("hi")
    assert caught.value.code == code


@both_formats
def test_a_stream_that_breaks_off_is_no_answer(scripted, wire):
    def cut(stream):
        return stream[: stream.index(b"\n\n", stream.index(b"heard")) + 2].replace(b"heard: hi", b"hea")

    scripted(echo, wire, [altered(cut)])
    with ttyhelm.Agent() as agent:
        assert agent.chat("hi") == "heard: hi"


@both_formats
@pytest.mark.own_daemon
@pytest.mark.needs("sandbox")
def test_a_long_conversation_is_shortened_before_it_overflows(wt, scripted, wire):
    wt.configure("[agent]\ncontext_tokens = 4000\ntools = ['run_command']")
    (wt.cwd / "big").write_text("0123456789\n" * 2000)
    cat = Use("run_command", {"command": "cat big"})

    def script(asked):
        if not asked.tools:
            return Say("a summary of words" if "Agent: word word" in asked.text else "nothing")
        return Say("word " * 400) if asked.results else cat

    model = scripted(script, wire)
    with ttyhelm.Agent() as agent:
        for turn in range(5):
            agent.chat(f"question {turn}")
    with ttyhelm.Agent(resume=True) as resumed:
        assert (resumed.conversation.summary, resumed.conversation.messages) == (
            agent.conversation.summary,
            agent.conversation.messages,
        )
    assert max(len(json.dumps(asked.body)) for asked in model.log) < 4000 * 3
    last = model.log[-1]
    assert (
        f"{GAP}\na summary of words" in last.said[0]
        and "question 4" in last.text
        and "0123456789" in last.results[0]
    )
    assert all(f"question {turn}" in json.dumps(last.body) for turn in range(5))


def test_a_malformed_call_is_retried(scripted):
    malformed = b'data: {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}\n\n'
    scripted(echo, "gemini", [altered(lambda _: malformed)])
    with ttyhelm.Agent() as agent:
        assert agent.chat("hi") == "heard: hi"


def test_a_turn_has_its_own_tokens_and_cost(scripted):
    priced = altered(lambda stream: stream.replace(b'"scripted"', b'"claude-sonnet-5-5"'))
    scripted(echo, "anthropic", [priced])
    with ttyhelm.Agent() as agent:
        agent.chat("one")
        assert agent.usage.cost_usd > 0
        agent.chat("two")
        assert agent.usage == Usage(1, 1, None)


def test_a_window_that_is_smaller_than_thought(scripted):
    model = scripted(echo, faults=[refusal(400, "maximum context length", "context_length_exceeded")])
    with ttyhelm.Agent() as agent:
        answer = agent.chat(f"head {'x' * 9000} tail")
    assert len(model.log) == 1 and len(answer) < 6000
    assert answer.startswith("heard: head") and "left out" in answer and answer.endswith("tail")
