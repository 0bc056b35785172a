import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.charsets import Transcoder, charset_named, encode_exactly


@pytest.mark.parametrize(
    ("name", "codec"), [("GBK", "gbk"), ("UTF8", "utf-8"), ("EUC-JP", "euc_jp"), ("KOI8-R", "koi8-r")]
)
def test_a_locales_name_for_it_is_known(name, codec):
    assert charset_named(name) == codec


@pytest.mark.parametrize(
    "name",
    ["", "gbk\0", "zh_CN.GBK", "utf-16", "utf-8-sig", "utf-7", "iso2022_jp", "hz", "cp037", "hex", "idna"],
)
def test_an_unfit_encoding_is_refused(name):
    with pytest.raises(ValueError, match="encoding"):
        charset_named(name)


@pytest.mark.parametrize(("text", "encoding"), [("a🙂", "gbk"), ("¥", "shift_jis"), ("\udc83|", "gbk")])
def test_text_is_never_sent_as_other_text(text, encoding):
    with pytest.raises(BadRequest, match=encoding):
        encode_exactly(text, encoding)


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_output_may_be_cut_anywhere(size):
    data, codec = "a億昞中".encode("gbk") + b"\x81\x1b]", Transcoder("gbk")
    pieces = [codec.from_terminal(data[at : at + size]) for at in range(0, len(data), size)]
    assert b"".join(pieces) == "a億昞中".encode() + b"\xff\x1b]"


def test_bytes_that_are_no_text_never_pass_for_utf8():
    assert Transcoder("ascii").from_terminal("é".encode()) == b"\xff\xff"


def test_a_persons_keys_go_whole_or_not_at_all():
    codec, keys = Transcoder("gbk"), "中".encode()
    sent = [codec.typeable(each) for each in (keys[:1], keys[1:], "rm 🙂*".encode())]
    assert sent == [b"", keys, b""]
