"""Checks that users write in Python."""

from collections.abc import Callable

from gatejudge.model.case import Case
from gatejudge.model.doubt import MASKED
from gatejudge.model.trajectory import Trajectory
from gatejudge.rules.rule import Finding
from gatejudge.rules.scene import Scene


def returns_true(function: Callable[[Case, Trajectory], object], scene: Scene) -> Finding | None:
    if scene.redacted and scene.masks(scene.trajectory.to_dict()):
        return Finding(f"can't be decided: we can't see whether {MASKED.reason}", status="error")
    try:
        verdict = function(scene.case, scene.trajectory)
    except (Exception, SystemExit) as error:
        return Finding(f"raised {type(error).__name__}: {scene.redactor.mask(str(error))}", status="error")
    if not isinstance(verdict, bool):
        return Finding(f"returned {type(verdict).__name__}, expected True or False", status="error")
    purpose = (function.__doc__ or "").strip().partition("\n")[0]
    message = f"returned False ({purpose})" if purpose else "returned False"
    return None if verdict else Finding(message, expected=True, actual=False)
