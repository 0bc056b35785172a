"""An MCP server over stdio. The SDK's low-level server fits, as the tools bring their own schemas."""

from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ttyhelm.mcp.user_folders import adopt_user_folders
from ttyhelm.tools.budget import capped, encoded
from ttyhelm.tools.calls import TimeLimit, call_tool
from ttyhelm.tools.catalog import INSTRUCTIONS, all_tools
from ttyhelm.tools.context import Scope
from ttyhelm.tools.tool import Effect, Tool
from ttyhelm.version import VERSION


async def serve(scope: Scope) -> None:
    """Until the client closes stdin."""
    server = build_server(scope)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def build_server(scope: Scope) -> Server[Any]:
    knows_user = adopt_user_folders()
    tools = {tool.name: tool for tool in all_tools()}

    async def on_list(_: ServerRequestContext[Any], page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_declare, tools.values())))

    async def on_call(
        request: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        nonlocal knows_user
        knows_user = knows_user or adopt_user_folders()
        if call.name not in tools:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {call.name!r}; use {', '.join(tools)}")

        async def on_progress(seconds: float, line: str | None) -> None:
            await request.session.report_progress(round(seconds, 1), message=line)

        return _result(
            await call_tool(tools[call.name], scope, call.arguments or {}, on_progress, TimeLimit())
        )

    return Server(
        "ttyhelm", version=VERSION, instructions=INSTRUCTIONS, on_list_tools=on_list, on_call_tool=on_call
    )


def _declare(tool: Tool) -> types.Tool:
    """It has no output schema, which would treble the list, and few of the hints that are the default."""
    reads = tool.effect is Effect.READS
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=reads or None,
            destructive_hint=None if reads else tool.effect is Effect.ANYTHING,
            idempotent_hint=(tool.idempotent and not reads) or None,
            open_world_hint=None if tool.open_world else False,
        ),
    )


def _result(fields: dict[str, Any]) -> types.CallToolResult:
    fields = capped(fields)
    text = types.TextContent(type="text", text=encoded(fields))
    if "error" in fields:
        return types.CallToolResult(content=[text], is_error=True)
    return types.CallToolResult(content=[text], structured_content=fields)
