"""Arguments and outputs against the JSON Schemas of a case's `tools`."""

from collections.abc import Iterator, Mapping
from typing import Any

from gatejudge.model.base import Location, dotted
from gatejudge.model.doubt import MASKED, NO_ARGUMENTS, NO_OUTPUT, Doubt
from gatejudge.model.schemas import violation
from gatejudge.model.tools import Tool
from gatejudge.model.values import shorten
from gatejudge.rules.rule import Finding, summarised
from gatejudge.rules.scene import Scene


def schemas_hold(tools: Mapping[str, Tool], scene: Scene) -> Finding | None:
    return summarised(_violations(tools, scene))


def _violations(tools: Mapping[str, Tool], scene: Scene) -> Iterator[Finding]:
    for index, call in enumerate(scene.calls):
        tool = tools.get(call.name)
        scene.focus = index
        if tool and tool.parameters is not None:
            if call.raw_args is not None:
                message = (
                    f"{scene.step(index)}: the arguments are not a JSON object: {scene.show(call.raw_args)}"
                )
                yield Finding(message, index, "raw_args", actual=call.raw_args)
            else:
                unknown = NO_ARGUMENTS if call.args_unknown else None
                yield from _validate(tool.parameters, call.args, unknown, (), index, scene)
        if tool and tool.returns is not None and call.status != "error":
            unknown = NO_OUTPUT if call.output is None and violation(tool.returns, None) else None
            yield from _validate(tool.returns, call.output, unknown, ("output",), index, scene)


def _validate(
    schema: Any, value: Any, doubt: Doubt | None, location: Location, index: int, scene: Scene
) -> Iterator[Finding]:
    doubt = MASKED if scene.masks(value) else doubt
    if doubt is not None:
        if not scene.meets(doubt):
            yield Finding(doubt.reason, index)
    elif error := violation(schema, value):
        path = dotted((*location, *error.absolute_path))
        rule = {error.validator: error.validator_value}
        # jsonschema's own wording quotes the value, escaped in a way that would hide a secret from redaction.
        is_about_keys = error.validator in ("required", "additionalProperties")
        detail = shorten(scene.redactor.mask(error.message), 200) if is_about_keys else ""
        what = (
            detail
            or f"{path or 'the arguments'} is {scene.show(error.instance)}, expected {scene.show(rule)}"
        )
        yield Finding(f"{scene.step(index)}: {what}", index, path or None, rule, error.instance)
