from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.agent.context_window import shortened, size, transcript
from ttyhelm.agent.events import Call, Replied, Returned, Said


def step(number, lengths):
    calls = [Call(f"{number}.{index}", "tool", {}) for index in range(len(lengths))]
    results = [Returned(call.id, "tool", {"out": "é\n" * n}) for call, n in zip(calls, lengths, strict=True)]
    return [Replied("model", "", calls, {"parts": ["x" * 100]}), *results]


lengths = st.integers(0, 20_000)


@settings(max_examples=60)
@given(st.lists(lengths | st.lists(lengths, min_size=1, max_size=3), max_size=30), st.integers(3000, 50_000))
def test_it_fits_and_stays_a_conversation(shapes, limit):
    messages = [Said("task 0 ")]
    for number, shape in enumerate(shapes, 1):
        messages += (
            step(number, shape) if isinstance(shape, list) else [Said(f"task {number} " + "y" * shape)]
        )
    task = [each for each in messages if isinstance(each, Said)][-1]
    for kept in (once := shortened(messages, limit)[0]), shortened(once, limit)[0]:
        assert size(kept) <= limit
        assert any(isinstance(each, Said) and each.text.startswith(task.text[:8]) for each in kept)
        called = [call.id for each in kept if isinstance(each, Replied) for call in each.calls]
        assert called == [each.id for each in kept if isinstance(each, Returned)]


def test_old_results_go_before_anything_that_was_said():
    messages = [Said("task"), *step(1, [5000]), *step(2, [5000])]
    kept, left_out = shortened(messages, size(messages) - 1000)
    assert "shortened" in kept.pop(2).result
    assert kept == messages[:2] + messages[3:] and not left_out


def test_an_instruction_outlasts_all_that_comes_after_it():
    messages = [rule := Said("never touch migrations/")]
    for number in range(100):
        messages += [Said(f"look at this: {'log ' * 300}"), *step(number, [2000])]
        messages, left_out = shortened(messages, 6000)
    assert messages[0] == rule and size(messages) <= 6000
    assert b"User: look at this" in transcript(left_out)
