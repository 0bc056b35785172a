"""Where credentials are kept, and whether what picks from a whole configuration leaves them out."""

import re
from collections.abc import Sequence

from ttyhelm.policy.commands import Word

_LONGEST_NAME = 255  # the end of a path is what tells, and a longer word would be slow to match
_FILES = re.compile(
    r"(.*[/:])?(id_(rsa|dsa|ecdsa|ed25519)[\w*-]*|id_\*|ssh_host_[\w*]+(_key|\*)"
    r"|[^/]+\.(key|p12|pfx|jks|keytab)|[^/]*(key|priv)[^/]*\.pem"
    r"|\.(env(\.(?!example|sample|template)[\w.]+|\*)?|netrc|pgpass|my(login)?\.cnf|pypirc|npmrc|htpasswd)"
    r"|\.(git-credentials|vault-token|s3cfg|boto)|[^/]*\.tfstate|\.(ssh|aws|gnupg|kube)(/\*)?"
    r"|\.aws/credentials|\.kube/config|\.docker/config\.json|gh/hosts\.yml|huggingface/token|kubeconfig"
    r"|[\w.-]*credentials\.(json|db|toml)|rclone\.conf|slurmdbd\.conf)"
    r"|(.*/)?((?!example|sample|template)[\w-]+\.env"
    r"|\.?secrets\.(json|ya?ml|toml)|service[-_]account[\w-]*\.json)"
    r"|/etc/(g?shadow[-*]?|(ssl/private|wireguard|NetworkManager/system-connections)(/.*)?|ipsec\.secrets"
    r"|kubernetes/[\w-]+\.conf|rancher/k3s/k3s\.yaml|mysql/debian\.cnf)"
    r"|(/var)?/run/secrets/(?!.*(namespace|\.crt)$).*",
    re.S,
)
_ROOT_OF_PROCESS = re.compile(r"^/proc/[^/]+/root(?=/)")
_IN_SOME_DIRECTORY = re.compile(r"g?shadow-?|credentials|config(\.json)?|hosts\.yml|token|admin\.conf")
ENVIRONMENT_FILE = re.compile(r"/proc/.*/environ")
# A home directory, what lies above one, and the other directories that always have credentials inside.
_TREES = re.compile(
    r"/\*?|/(home|Users)(/\*)?|/etc(/\*)?|(~[\w.-]*|/root|/(home|Users)/[^/]+)(/\.(\*|\[.*|config|docker))?"
)
VARIABLE = re.compile(r"\w*(SECRET|TOKEN|PASSWORD|PASSWD|(API|ACCESS|SECRET|PRIVATE)_?KEY)\b")

_TELLING = re.compile(r"pass|pwd|secret|token|key|cred|auth|env|url|uri|dsn|aws|database|variables", re.I)
_SEARCHES = ("grep", "egrep", "fgrep", "rg")
_PLAIN_PATTERN = re.compile(r'(\^?"?_?[A-Za-z][\w -]{2,}|\^?[A-Z]{2})(\.\*|["=:]*)')
_SOUGHT = re.compile(  # fewer than _TELLING, which has `proxy_pass` and `security` too
    r"(?i:passw|secret|token|cred|private|bearer|key(?![a-z])|\b(pass|auth|aws|begin|ghp_)(?![a-z]))|_PASS|_URL"
)
_LITERAL = re.compile(r"[\w-]{3}|\d\.\d")
_NOT_LITERAL = re.compile(r"\[[^\]]*\]+|\{[^}]*\}|\\[A-Za-z]|\([^)]*\)[*?]|.[*?]")
_NAMES_ONLY = re.compile(r"cut -d ?= -f ?1|cut -f ?1 -d ?=|awk -F ?= \{ ?print \$1 ?\}|sed s/=\.\*//")
_FIELD = re.compile(r"\.[A-Za-z]|^\[?[A-Z]")
# All of it, or a part that has the environment inside.
_WHOLE = re.compile(
    r"\b(config(uration)?|\w*spec|tasktemplate|services|functions|info)\b(?!(\[[^\]]*\])?\.)"
    r"|(?<![\w\]])\.(?![\w\[])|\.\[\d*\](?!\.| *\|)",
    re.I,
)


def is_secret_file(path: str) -> bool:
    return bool(_FILES.fullmatch(_ROOT_OF_PROCESS.sub("", path[-_LONGEST_NAME:])))


def is_secret_somewhere(name: str) -> bool:
    """Whether a file of this name holds credentials in some directory, and not in all."""
    return bool(_IN_SOME_DIRECTORY.fullmatch(name))


def has_secrets_below(path: str) -> bool:
    return bool(_TREES.fullmatch(_ROOT_OF_PROCESS.sub("", path[-_LONGEST_NAME:])))


def is_plain_name(glob: str) -> bool:
    """Whether it is a name, or has an ending such as `*.py`, that credentials files do not have."""
    if re.fullmatch(r"[\w.-]+", glob):
        return not (is_secret_file(glob) or is_secret_somewhere(glob))
    ending = re.fullmatch(r"[\w*?-]+(\.(?!json|ya?ml|toml|conf|cnf|pem|db)\w+)", glob)
    return ending is not None and not is_secret_file(f"a{ending[1]}") and not is_secret_file(ending[1])


def is_narrow_pattern(pattern: Word) -> bool:
    """Whether a search for it finds only lines with some given text, which does not suggest credentials."""
    if not pattern.known or len(pattern.text) > 1000:
        return False
    branches = re.split(r"\\?\||\n", pattern.text)
    literals = (_NOT_LITERAL.sub(" ", each).replace("\\", "") for each in branches)
    return all(map(_LITERAL.search, literals)) and not _SOUGHT.search(pattern.text)


def picks_plain_fields(query: Word) -> bool:
    """For a Go template, a jq filter or a JMESPath query."""
    text = query.text
    is_readable = query.known and len(text) < 1000
    return is_readable and bool(_FIELD.search(text)) and not (_TELLING.search(text) or _WHOLE.search(text))


def leaves_out_credentials(words: Sequence[Word]) -> bool:
    """Whether this command, as a filter, passes on only what it names, and names no credentials."""
    program, *args = words
    operands = [word for word in args if not word.text.startswith("-")]
    options = "".join(word.text for word in args if word.text.startswith("-"))
    if program.text in ("jq", "yq"):
        return len(operands) == 1 and picks_plain_fields(operands[0])
    if program.text in _SEARCHES and operands and re.fullmatch("[-iEFwxnqcze]*", options):
        given = operands if "e" in options else operands[:1]
        patterns = [each for word in given for each in re.split(r"\\?\|", re.sub("[()]", "", word.text))]
        is_plain = all(_PLAIN_PATTERN.fullmatch(each) and not _TELLING.search(each) for each in patterns)
        return is_plain or bool(re.search("[qc]", options))
    return program.text == "wc" or bool(_NAMES_ONLY.fullmatch(" ".join(word.text for word in words)))
