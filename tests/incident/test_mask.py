"""The secrets here are made up, and are put together so that no scanner takes this file for a leak."""

import base64
import random
from itertools import pairwise

import pytest

from ttyhelm.incident.mask import Mask
from ttyhelm.journal.replay import Frame

TOKEN = "ghp" + "_" + "a1B2c3D4e5F6" * 3
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256"}', b'{"sub":"1"}', b"sign" * 8)
)
KEY_LINES = base64.encodebytes(random.Random(0).randbytes(297)).decode().split()


def mask_of(text):
    mask = Mask()
    mask.learn(text)
    return mask


def masked(text):
    return mask_of(text).text(text)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("remote: {} is expired", TOKEN),
        ("id {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("x-session {} ok", JWT),
        ("key {}", "sk-ant-" + "api03-" + "Zx9" * 20),
        ("AWS_SECRET_ACCESS_KEY={}", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("PGPASSWORD={} psql -h db", "hunter"),
        ("export API_TOKEN='{}'", "0123abcd"),
        ('{{"db_password": "{}", "port": 5432}}', "s3cr3t!"),
        ("  client_secret: {}", "swordfish"),
        ("DATABASE_URL=postgres://app:{}@db/app", "p@ss!word"),
        ("curl -H 'Authorization: Bearer {}' host", "abc123"),
        ("curl -s -u admin:{} host", "letmein"),
        ("curl 'https://host/x?token={}&page=2'", "9f8e7d6c"),
        ("mysql -u root -p{} app", "toor99"),
        ("redis-cli -h r -a {} ping", "foobared"),
        ("tool --password {} run", "opensesame"),
        ("alter user app password '{}';", "changeit"),
    ],
)
def test_a_credential_is_masked_and_nothing_else(line, secret):
    assert masked(line.format(secret)) == line.format("*" * len(secret))


@pytest.mark.parametrize(
    "text",
    [
        "PWD=/srv/app\nOLDPWD=/\n",
        "[sudo] password for deploy: \nPassword: \nok",
        "PGPASSWORD=$DB_PASSWORD psql; TOKEN=${X}",
        "secretName: db-secret\npassword_file=/run/pw\nmax_tokens=100\nuse_password: true",
        "/etc/passwd:root:x:0:0",
        "commit 5520ad8f3c1e9b7a6d4c2e0f8a1b3c5d7e9f0a2b sha256:" + "ab12" * 16,
        "ssh://deploy@db1:22/ https://example.com:8443/a@b",
        "mkdir -p build; mysql -u root -p app",
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_all_of_a_private_key_is_masked(newline):
    begin, end = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))
    stars = ["*" * len(line) for line in KEY_LINES]
    assert masked(newline.join([begin, *KEY_LINES, end, "next"])) == newline.join(
        [begin, *stars, end, "next"]
    )


def test_a_secret_is_masked_elsewhere_unless_it_is_an_ordinary_word():
    mask = mask_of("A_TOKEN=9f8e7d6c POSTGRES_PASSWORD=postgres")
    assert mask.text("it is 9f8e7d6c, says postgres") == "it is ********, says postgres"


@pytest.mark.parametrize("between", ["\x1b[01;31m\x1b[K", " \r", "\r\n", "\x1b[2;1H"])
def test_a_secret_that_the_terminal_broke_up_is_masked(between):
    shown = mask_of(TOKEN).text(f"{TOKEN[:7]}{between}{TOKEN[7:]} and {TOKEN[:15]}>")
    assert shown == f"{'*' * 7}{between}{'*' * 33} and {'*' * 15}>"


def test_a_recording_is_masked_however_it_was_cut():
    chance = random.Random(1)
    output = "".join(f"{'x' * chance.randrange(3000)} \x1b[1m{TOKEN}\x1b[0m\r\n" for _ in range(120))
    cuts = [0, *sorted(chance.sample(range(len(output)), 5000)), len(output)]
    frames = [Frame(at, "output", output[at:end]) for at, end in pairwise(cuts)]
    given = list(mask_of(TOKEN).frames(frames))
    assert [frame.at for frame in given] == cuts[:-1]
    assert "".join(frame.text for frame in given) == output.replace(TOKEN, "*" * len(TOKEN))


def test_a_persons_line_with_a_secret_is_not_replayed_key_by_key():
    keys = [Frame(0, "output", key) for key in ["X_TOKEN=9f", "9\b \b", "8e7d6c"]]
    frames = [
        Frame(0, "prompt", ""),
        *keys,
        Frame(0, "by_hand", "X_TOKEN=9f8e7d6c"),
        Frame(0, "output", "ok"),
    ]
    given = [frame.text for frame in mask_of("X_TOKEN=9f8e7d6c").frames(frames)]
    assert given == ["", "*" * 10, "*\b \b", "*" * 6, "X_TOKEN=********", "ok"]
