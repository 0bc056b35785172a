import asyncio

from ttyhelm.agent import toolbox
from ttyhelm.agent.events import Call
from ttyhelm.agent.observer import Observer
from ttyhelm.paths import Home


def test_news_of_jobs_outlasts_the_result_that_an_approval_replaces(wt, monkeypatch):
    news = {"finished_jobs": [{"job": "ended"}], "waiting_jobs": [{"job": "asking"}]}
    results = [{"error": {"code": "needs_approval", "id": "a1"}} | news, {"state": "done"}]

    async def call_tool(*_):
        return results.pop(0)

    class Approver(Observer):
        async def decide(self, approval):
            return True

    monkeypatch.setattr(toolbox, "call_tool", call_tool)
    tools = toolbox.Toolbox(wt.cwd, Home.from_environment(), "test")
    assert asyncio.run(tools.call(Call("1", "terminal_run", {}), Approver())) == {"state": "done"} | news
