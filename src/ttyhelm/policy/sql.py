"""The effect of what is given to psql, mysql or sqlite3: SQL, and the client's own commands."""

import re
from collections.abc import Iterator

from ttyhelm.policy.effects import PRINTS_SECRET, READS, Finding, worst

_MAX_CHARACTERS = 20_000
_CHANGES = Finding("change", "it may change a database")
_DESTROYS = Finding("destroy", "it destroys data, or ends others' work in a database")
_UNREAD = Finding("unknown", "the SQL cannot be read with certainty")

_CLIENT_READS = {
    "postgres": r"\\(d(?!eu\+)[A-Za-z]*|l|list|z|s[fv]|c|connect|conninfo|x|a|t|timing|pset|q|quit|h|\?)"
    r"\+?( [^\\`]*)?|exit|quit",
    "mysql": r"(\\[qs]|exit|quit|status|use +[\w`]+);?",
    "sqlite": r"\.(tables|(full)?schema|index(es)?|indices|databases|dbinfo|headers?"
    r"|mode|width|dump|help|quit|exit|q)( .*)?",
}
_EXPLAIN = re.compile(
    r"(explain|desc|describe)\b(\s*\([\w\s,]*\)|\s+(analy[sz]e|verbose|query plan|format\s*=\s*\w+))*\s*",
    re.I,
)
_PLAIN_READS = re.compile(
    r"show\s[^(]*|(use|table)\s+\S+|begin( read only)?|rollback"
    r"|set\s+(search_path|statement_timeout|names)\b[^(@]*"
    r"|pragma\s+((table_x?info|index_(list|info)|foreign_key_list)\s*\([^)]*\)"
    r"|(integrity|quick|foreign_key)_check|(database|table)_list|page_(count|size)|journal_mode|\w+_version)",
    re.I,
)
_DESTROYING = re.compile(
    r"(drop|truncate|delete|kill|shutdown|reset|purge)\b|alter\b.*\bdrop\b|update\b(?!.*\bwhere\b)",
    re.I | re.S,
)
# sqlglot knows the standard functions, which only compute. Any other may do anything, unless it is here.
_HARMLESS_FUNCTIONS = re.compile(
    r"pg_(\w*size\w*|get_\w+|stat_get_\w+|is_\w+|last_\w+|current_\w+|wal_lsn_diff|blocking_pids|backend_pid|typeof"
    r"|postmaster_start_time|walfile_name)|current_\w+|has_\w+_privilege|inet_\w+|(obj|col)_description|format_type"
    r"|jsonb?_\w+|array_\w+|regexp_\w+|to_\w+|row_to_json|age|now|clock_timestamp|version|database|user|typeof"
    r"|date\w*|time\w*|julianday|unix_timestamp|from_unixtime|sec_to_time|connection_id|octet_length|total|printf"
)
_SECRETS = re.compile(
    r"\b(pg_shadow|pg_authid|authentication_string|umoptions|subconninfo|primary_conninfo|user_password)\b"
    r"|\*\s+from\s+(mysql\.(user|global_priv|slave_master_info)|pg_user_mappings?|pg_subscription)\b",
    re.I,
)


def of_sql(text: str, dialect: str) -> Finding:
    """`dialect` is sqlglot's name for it."""
    own = re.compile(_CLIENT_READS[dialect], re.I if dialect == "mysql" else 0)
    lines = [line for line in text.split("\n") if not own.fullmatch(line.strip())]
    sql = "\n".join(line for line in lines if not re.match(r"""\s*-- [^'"$`]*$""", line))
    sql = re.sub(r"\\G(?=\s|;|$)", ";", sql) if dialect == "mysql" else sql
    if not sql.strip():
        return READS
    # A line that was left out might have ended a string, and so have changed where the statements part.
    is_cut = any(re.search("""['"$]""", line) for line in text.split("\n") if own.fullmatch(line.strip()))
    return worst([*_statements(sql, dialect), *[_UNREAD] * is_cut]) if len(sql) < _MAX_CHARACTERS else _UNREAD


def _statements(sql: str, dialect: str) -> Iterator[Finding]:
    import sqlglot  # it takes longer to import than a hundred verdicts do

    # Clients take a backslash for a command of their own, and MySQL runs what some comments hold.
    if re.search(r"\\|/\*|--|^\s*\.", sql, re.M) or (dialect == "mysql" and "#" in sql):
        yield _UNREAD
    if _SECRETS.search(sql):
        yield PRINTS_SECRET
    try:
        tokens = sqlglot.tokenize(sql, dialect)
        ends = [token.start for token in tokens if token.token_type is sqlglot.TokenType.SEMICOLON]
        for start, end in zip([-1, *ends], [*ends, len(sql)], strict=True):
            yield _statement(sql[start + 1 : end].strip(), dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        yield _UNREAD


def _statement(sql: str, dialect: str) -> Finding:
    from sqlglot import exp, parse_one

    if explain := _EXPLAIN.match(sql):
        sql = sql[explain.end() :]
        only_plans = not re.search("analy", explain[0], re.I)
        if only_plans and re.fullmatch(r"(?is)[\w.`]+|(insert|update|delete)\b.*", sql):
            return READS
    if not sql or _PLAIN_READS.fullmatch(sql):
        return READS
    if not re.match(r"(select|with|values)\b", sql, re.I):
        return _DESTROYS if _DESTROYING.match(sql) else _CHANGES
    tree = parse_one(sql, dialect)
    called = {function.name.lower() for function in tree.find_all(exp.Anonymous)}
    if tree.find(exp.Delete) or called & {"pg_terminate_backend", "pg_cancel_backend"}:
        return _DESTROYS
    writes = tree.find(exp.Insert, exp.Update, exp.Merge, exp.Into, exp.Lock, exp.NextValueFor, exp.Command)
    if writes or not isinstance(tree, exp.Query | exp.Values):
        return _CHANGES
    if unknown := [name for name in called if not _HARMLESS_FUNCTIONS.fullmatch(name)]:
        return Finding("unknown", f"what the function {min(unknown)} does is not known")
    return READS
