"""The holder's frames, and its link over a line that loses, damages, repeats and drops."""

import ast
import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.transports.durable.program import source
from ttyhelm.transports.holder.frames import ACK, DATA, END, GAP, MAX_PAYLOAD, NAK, Codec, Frame
from ttyhelm.transports.holder.link import TICK_S, Link
from ttyhelm.transports.holder.streams import Stream

numbers = st.integers(0, 2**64 - 1)
payloads = (
    st.binary() | st.text(r"#@\x0u;$`' " + "\r\né").map(str.encode) | st.binary().map(lambda b: b * 200)
)
frames = st.tuples(st.sampled_from([DATA, END, GAP, ACK, NAK]), numbers, numbers, payloads)
sent = st.lists(st.tuples(frames, st.booleans()), min_size=1, max_size=5)


def encoded(frames_and_forms, *, types=True):
    writer = Codec(types=types)
    return [writer.encode(Frame(*fields), as_text=as_text) for fields, as_text in frames_and_forms]


def decoded(pieces, *, types=False, seed=0):
    reader = Codec(types=types)
    reader.seed = seed
    return [tuple(vars(frame).values()) for piece in pieces for frame in reader.decode(piece)]


@given(sent, st.booleans(), st.binary(), st.integers(1, 300))
def test_frames_arrive_whatever_lies_between_them_and_however_they_are_cut(written, types, noise, size):
    line = noise + noise.join(encoded(written, types=types))
    pieces = [line[start : start + size] for start in range(0, len(line), size)]
    assert decoded(pieces, types=not types) == [fields for fields, _ in written]


@given(sent, st.integers(0), st.integers(0, 20), st.binary(max_size=20))
def test_damage_costs_only_its_own_frame_and_makes_up_none(written, where, lost, added):
    first, *others = encoded(written)
    where %= len(first)
    whole = [fields for fields, _ in written]
    assert decoded([first[:where] + added + first[where + lost :], *others]) in (whole, whole[1:])


@given(sent, st.integers(1, 2**31 - 1))
def test_an_echo_or_an_earlier_connection_gives_no_frame(written, seed):
    assert decoded(encoded(written), types=True) == decoded(encoded(written), seed=seed) == []


@given(sent)
def test_typed_frame_is_one_word_with_nothing_that_a_shell_acts_on(written):
    for frame in encoded(written):
        assert re.fullmatch(rb"#[\w+,./:\\-]+@", frame)


def test_what_is_too_large_is_dropped():
    assert decoded(encoded([((DATA, 1, 0, bytes(MAX_PAYLOAD + 1)), False)])) == []
    endless = [b"#", *[b"a" * MAX_PAYLOAD] * 10]
    assert decoded([*endless, *encoded([((DATA, 1, 0, b"x"), True)])]) == [(DATA, 1, 0, b"x")]


@settings(max_examples=25)
@given(st.integers(0), st.floats(0, 0.3))
def test_streams_are_exact_over_a_bad_line(seed, fault_rate):
    chance, ends = random.Random(seed), [Link(types=True), Link(types=False)]
    streams = [[Stream(number) for number in (1, 2)] for _ in ends]
    written = [[chance.randbytes(chance.randrange(60_000)) for _ in own] for own in streams]
    for link, own, contents in zip(ends, streams, written, strict=True):
        for stream, data in zip(own, contents, strict=True):
            stream.is_text = stream.number == 1
            stream.outbox += data
            stream.finish(b"over")
            link.add(stream)
    for tick in range(100_000):
        if all(link.is_idle for link in ends):
            break
        for sender, receiver in ends, ends[::-1]:
            line = sender.output(now := 1 + tick * TICK_S)
            if line and chance.random() < fault_rate:
                cut = chance.randrange(len(line))
                line = chance.choice([b"", line * 2, line[:cut], line[:cut] + b"\r\nwall\r\n" + line[cut:]])
            receiver.receive(receiver.codec.decode(line), now)
        if chance.random() < fault_rate / 10:
            for link in ends:
                link.restart(tick)
    assert [[stream.inbox for stream in own] for own in streams] == written[::-1]
    assert {stream.peer_ending for own in streams for stream in own} == {b"over"}


def test_program_has_only_old_syntax_and_no_name_twice():
    body = ast.parse(source(), feature_version=(3, 6)).body
    names = [each.name for each in body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
    targets = [target for each in body if isinstance(each, ast.Assign) for target in each.targets]
    names += [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    assert sorted(names) == sorted(set(names))
