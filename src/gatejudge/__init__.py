"""Tell whether an AI agent behaved well: cheap rules gate a rubric judge."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gatejudge.agents.env import Env
    from gatejudge.agents.recorder import Recorder, ToolError
    from gatejudge.files.cases import load_case
    from gatejudge.judging.cassette import Cassette
    from gatejudge.judging.judge import Judge, JudgeReply, JudgeRequest, JudgeUnavailable
    from gatejudge.judging.llm import LLMJudge
    from gatejudge.model.case import Case
    from gatejudge.model.errors import GatejudgeError, JudgeError
    from gatejudge.model.result import Result, Verdict
    from gatejudge.model.trajectory import Trajectory, Usage
    from gatejudge.pipeline import aevaluate, evaluate
    from gatejudge.readers.load import load_trajectories, load_trajectory, register_reader
    from gatejudge.runs.runner import run_suite

__all__ = [
    "Case",
    "Cassette",
    "Env",
    "GatejudgeError",
    "Judge",
    "JudgeError",
    "JudgeReply",
    "JudgeRequest",
    "JudgeUnavailable",
    "LLMJudge",
    "Recorder",
    "Result",
    "ToolError",
    "Trajectory",
    "Usage",
    "Verdict",
    "aevaluate",
    "evaluate",
    "load_case",
    "load_trajectories",
    "load_trajectory",
    "register_reader",
    "run_suite",
]

# Names load on first use, so that `--help` and an unused pytest plugin cost nothing.
_MODULES = {
    "agents.env": ("Env",),
    "agents.recorder": ("Recorder", "ToolError"),
    "files.cases": ("load_case",),
    "judging.cassette": ("Cassette",),
    "judging.judge": ("Judge", "JudgeReply", "JudgeRequest", "JudgeUnavailable"),
    "judging.llm": ("LLMJudge",),
    "model.case": ("Case",),
    "model.errors": ("GatejudgeError", "JudgeError"),
    "model.result": ("Result", "Verdict"),
    "model.trajectory": ("Trajectory", "Usage"),
    "pipeline": ("aevaluate", "evaluate"),
    "readers.load": ("load_trajectories", "load_trajectory", "register_reader"),
    "runs.runner": ("run_suite",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"gatejudge.{module}"), name))
        raise AttributeError(f"module 'gatejudge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
