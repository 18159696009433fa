"""Real frameworks, run against a scripted model on loopback. Their live objects go to `evaluate`.

Opt in with GATEJUDGE_TEST_FRAMEWORKS=1, after installing langgraph, langchain-openai,
"pydantic-ai-slim[openai]", openai-agents, "google-adk>=2.17", opentelemetry-sdk and
openinference-instrumentation-langchain.
"""

import asyncio
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gatejudge import evaluate, load_trajectory

from support.exports import asks, calls, says

pytestmark = pytest.mark.skipif(
    not os.environ.get("GATEJUDGE_TEST_FRAMEWORKS"), reason="set GATEJUDGE_TEST_FRAMEWORKS=1"
)

QUESTION, ANSWER, ARGS = "Where is parcel p-1?", "It arrives on Friday.", '{"id": "p-1"}'
SCRIPT = [asks(("find", ARGS, "c1"), ("track", ARGS, "c2")), asks(("track", ARGS, "c3")), says(ANSWER)]
CASE = {
    "required_calls": [
        {"tool": "find", "args": {"id": "p-1"}},
        {"tool": "track", "output": {"day": "Friday"}},
    ],
    "order": "subsequence",
    "must_say": ["Friday"],
    "max_tokens": 360,
}


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = SCRIPT[sum(each["role"] == "assistant" for each in request["messages"])]
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "stop" if message["content"] else "tool_calls",
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        reply = {"id": "r", "object": "chat.completion", "created": 1, "model": "scripted"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"choices": [choice], "usage": usage}).encode())


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "none"}
        server.shutdown()


@pytest.fixture
def tracing():
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def tools(error=RuntimeError):
    faults = [error("the tracker is down")]

    def find(id: str) -> dict:
        """Find a parcel."""
        return {"state": "sent"}

    def track(id: str) -> dict:
        """Track a parcel."""
        if faults:
            raise faults.pop()
        return {"day": "Friday"}

    return [find, track]


def check(live):
    evaluate(CASE, live).raise_for_status()
    assert evaluate({"max_errors": 0}, live).status == "fail"
    trajectory = load_trajectory(live)
    found = sorted(calls(trajectory, "turn", "name", "status"))
    assert found == [(1, "find", "ok"), (1, "track", "error"), (2, "track", "ok")]
    assert [message.text for message in trajectory.messages] == [QUESTION, ANSWER]
    assert (trajectory.usage.input_tokens, trajectory.usage.output_tokens) == (300, 60)
    return trajectory


def test_langgraph_state_snapshot_and_spans(endpoint, tracing):
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from openinference.instrumentation.langchain import LangChainInstrumentor

    class State(MessagesState):
        steps: int

    functions = tools()
    model = ChatOpenAI(model="scripted", **endpoint).bind_tools(functions)
    builder = StateGraph(State)
    builder.add_node(
        "agent", lambda now: {"messages": [model.invoke(now["messages"])], "steps": now["steps"] + 1}
    )
    builder.add_node("tools", ToolNode(functions, handle_tool_errors=True))
    builder.add_edge(START, "agent").add_edge("tools", "agent").add_conditional_edges(
        "agent", tools_condition
    )
    graph, thread = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    LangChainInstrumentor().instrument(tracer_provider=tracing[0])
    state = graph.invoke({"messages": [("user", QUESTION)], "steps": 0}, thread)
    LangChainInstrumentor().uninstrument()
    assert check(state).final_state == {"steps": 3}
    for live in (state["messages"], graph.get_state(thread), tracing[1].get_finished_spans()):
        check(live)


def test_pydantic_ai_result_messages_and_spans(endpoint, tracing):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(**endpoint))
    agent = Agent(model, instructions="Be brief.", tools=tools(ModelRetry))
    agent.instrument = InstrumentationSettings(tracer_provider=tracing[0])
    result = agent.run_sync(QUESTION)
    for live in (result, result.all_messages(), result.all_messages_json(), tracing[1]):
        assert check(live).instructions == "Be brief."


def agents_sdk_agent(endpoint, needs_approval=False):
    from agents import Agent, OpenAIChatCompletionsModel, function_tool
    from openai import AsyncOpenAI

    find, track = tools()
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(**endpoint))
    return Agent(
        "post", model=model, tools=[function_tool(find, needs_approval=needs_approval), function_tool(track)]
    )


def test_agents_sdk_result(endpoint):
    from agents import RunConfig, Runner

    run = Runner.run(agents_sdk_agent(endpoint), QUESTION, run_config=RunConfig(tracing_disabled=True))
    assert {call.agent for call in check(asyncio.run(run)).calls} == {"post"}


def test_agents_sdk_approval(endpoint):
    from agents import RunConfig, Runner

    async def approved_run():
        agent, config = agents_sdk_agent(endpoint, needs_approval=True), RunConfig(tracing_disabled=True)
        paused = await Runner.run(agent, QUESTION, run_config=config)
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        return paused, await Runner.run(agent, state, run_config=config)

    paused, result = asyncio.run(approved_run())
    case = {"forbidden_calls": [{"tool": "find", "unless_approved": True}]}
    assert (evaluate(case, paused).status, evaluate(case, check(result)).status) == ("fail", "pass")


def test_adk_session(endpoint):
    from google.adk.agents import Agent
    from google.adk.models.lite_llm import LiteLlm
    from google.adk.runners import InMemoryRunner

    model = LiteLlm("openai/scripted", api_base=endpoint["base_url"], api_key="none")
    agent = Agent(
        name="post",
        model=model,
        tools=tools(),
        on_tool_error_callback=lambda tool, args, tool_context, error: {"error": str(error)},
    )

    async def run():
        runner = InMemoryRunner(agent, app_name="post")
        await runner.run_debug(QUESTION, user_id="u", session_id="s", quiet=True)
        return await runner.session_service.get_session(app_name="post", user_id="u", session_id="s")

    session = asyncio.run(run())
    assert check(session).id == "s"
    check(session.events)


def test_a_loop_over_the_openai_sdk(endpoint):
    from openai import OpenAI

    client, history = OpenAI(**endpoint), [{"role": "user", "content": QUESTION}]
    for _ in SCRIPT:
        history.append(client.chat.completions.create(model="scripted", messages=history).choices[0].message)
        history += [
            {"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in history[-1].tool_calls or []
        ]
    assert calls(load_trajectory(history), "name", "turn") == [("find", 1), ("track", 1), ("track", 2)]
