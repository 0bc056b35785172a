"""An MCP server over stdio. The SDK's low-level server fits, as the tools bring their own schemas."""

import json
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ttyhelm.tools.calls import TimeLimit, call_tool, schema_with_limit
from ttyhelm.tools.catalog import INSTRUCTIONS, all_tools
from ttyhelm.tools.context import Scope
from ttyhelm.tools.tool import Effect, Tool
from ttyhelm.version import VERSION


async def serve(scope: Scope) -> None:
    """Until the client closes stdin."""
    tools = {tool.name: tool for tool in all_tools()}

    async def on_list(_: ServerRequestContext[Any], page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_declare, tools.values())))

    async def on_call(
        request: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in tools:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {call.name!r}; use {', '.join(tools)}")

        async def on_progress(seconds: float, line: str | None) -> None:
            await request.session.report_progress(round(seconds, 1), message=line)

        return _result(
            await call_tool(tools[call.name], scope, call.arguments or {}, on_progress, TimeLimit())
        )

    server = Server(
        "ttyhelm", version=VERSION, instructions=INSTRUCTIONS, on_list_tools=on_list, on_call_tool=on_call
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _declare(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=schema_with_limit(tool),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect is Effect.READS,
            destructive_hint=tool.effect is Effect.ANYTHING,
            idempotent_hint=tool.idempotent,
            open_world_hint=tool.open_world,
        ),
    )


def _result(fields: dict[str, Any]) -> types.CallToolResult:
    text = types.TextContent(type="text", text=json.dumps(fields, ensure_ascii=False))
    if "error" in fields:  # as text alone: some clients hold even an error to the tool's output schema
        return types.CallToolResult(content=[text], is_error=True)
    return types.CallToolResult(content=[text], structured_content=fields)
