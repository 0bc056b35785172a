"""A real coding CLI uses our MCP server, as the scripted model tells it to. It runs shut in."""

import json
import os
import subprocess
import sys

import ttyhelm
from tests.support.coding_clis import HOME, WORKSPACE, configure, is_turn
from tests.support.model import Say, Use, serve_model
from ttyhelm.tools.catalog import all_tools

LONG = 'for n in {1..20000}; do [ $n = 7777 ] && echo "ERROR: the one" || echo "\\"line\\" $n"; done'
# Each call, and what the model must then be sent.
CALLS = [
    ("terminal_run", {"command": "echo $((6 * 7))"}, "42"),
    ("terminal_run", {"command": LONG, "max_output": 30000}, "7777:ERROR: the one"),
    ("terminal_output", {"grep": "ERROR", "context": 1}, "7778-"),
    ("terminal_run", {"command": "echo up on $((79 + 1)); cat", "wait_for": "up on"}, "up on 80"),
    ("terminal_send", {"text": "x", "keys": ["Enter", "C-d"]}, "exit_code"),
    ("job_wait", {"ids": ["job-none"]}, "not_found"),
]


def claude():
    servers = json.dumps({"mcpServers": {"ttyhelm": {"command": "wt", "args": ["mcp"]}}})
    os.environ["ENABLE_TOOL_SEARCH"] = "false"
    return ["claude", "-p", "Go.", "--mcp-config", servers, "--allowedTools", "mcp__ttyhelm"]


def codex():
    """It gives its servers few variables, and WT_HOME is not among them."""
    server = 'mcp_servers.ttyhelm={command="wt",args=["mcp"],default_tools_approval_mode="approve",'
    return ["codex", "exec", "-c", server + "required=true,startup_timeout_sec=120}", "Go."]


def gemini():
    path = HOME / ".gemini/settings.json"
    settings = json.loads(path.read_text()) | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    settings["mcpServers"] = {"ttyhelm": {"command": "wt", "args": ["mcp"], "trust": True}}
    path.write_text(json.dumps(settings))
    path.with_name("trustedFolders.json").write_text(json.dumps({str(WORKSPACE): "TRUST_FOLDER"}))
    return ["gemini", "-p", "Go."]


def our_tools(asked):
    """The declarations that reached the model, by our name for each, with the way to call it."""
    found = {}
    for group in asked.body.get("tools") or []:
        namespace = group["name"] if group.get("type") == "namespace" else None
        for tool in group.get("functionDeclarations") or group.get("tools") or [group]:
            if "ttyhelm" in (name := f"{namespace or ''}{tool.get('name')}"):
                found[name.partition("ttyhelm")[2].lstrip("_")] = tool, namespace
    return found


def script(asked):
    if not (tools := our_tools(asked)) or len(asked.results) >= len(CALLS):
        return Say("Done.")
    name, arguments, _ = CALLS[len(asked.results)]
    declared, namespace = tools[name]
    return Use(declared["name"], arguments, namespace)


def use_tools(client):
    with serve_model(script) as model:
        os.environ.update(configure(model.url))
        line = {"claude": claude, "codex": codex, "gemini": gemini}[client]()
        subprocess.run(line, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    last = max(filter(is_turn, model.log), key=lambda asked: len(asked.results))
    declared = our_tools(last)
    assert declared.keys() == {tool.name for tool in all_tools()}, declared.keys()
    for tool in all_tools():
        sent = declared[tool.name][0]
        schema = sent.get("input_schema") or sent.get("parameters") or sent["parametersJsonSchema"]
        for name, wanted in tool.input_schema["properties"].items():
            assert schema["properties"][name]["type"] == wanted["type"], (tool.name, name, schema)
    for (name, _, wanted), result in zip(CALLS, last.results, strict=True):
        assert wanted in result, (name, result)
    assert any(each.name.startswith("mcp-") for each in ttyhelm.sessions()), "it found another daemon"
    return {"tools": len(declared), "result_bytes": [len(each) for each in last.results]}


if __name__ == "__main__":
    os.chdir(WORKSPACE)
    print(json.dumps(use_tools(sys.argv[1])))
