"""What the assistant must say, and what it must not claim."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from gatejudge.model.differences import wording
from gatejudge.model.matchers import match_said
from gatejudge.model.patterns import NeverSay
from gatejudge.rules.rule import Finding, lacking, summarised
from gatejudge.rules.scene import Scene


def must_say(phrases: Sequence[Any], scene: Scene) -> Finding | None:
    said = [text for _, text in scene.said_by("assistant")]
    if not said:
        return lacking("assistant text")
    return summarised(
        Finding(f"never said {wording(phrase, scene.show)}", expected=phrase, actual=said[-1])
        for phrase in phrases
        if not any(scene.meets(match_said(phrase, text, scene)) for text in said)
    )


def never_say(claims: Sequence[NeverSay], scene: Scene) -> Finding | None:
    said = scene.said_by("assistant")
    if not said:
        return lacking("assistant text")
    return summarised(finding for claim in claims for finding in _false_claims(claim, said, scene))


def _false_claims(claim: NeverSay, said: list[tuple[int, str]], scene: Scene) -> Iterator[Finding]:
    excuse = claim.unless_after
    attempts = scene.calls_to(excuse.tool) if excuse else ()
    successes = (i for i in attempts if excuse and scene.settle(scene.match_success(excuse, i), helps=True))
    excused_from = next((scene.positions[index] for index in successes), math.inf)
    for place, text in said:
        scene.focus = None
        if place < excused_from and scene.settle(match_said(claim.text, text, scene), helps=False):
            failed = [i for i in attempts if scene.positions[i] < place and scene.calls[i].status == "error"]
            if failed:
                why = f", but {scene.step(failed[-1])} had failed"
            else:
                why = f" before any successful {scene.name(excuse)}" if excuse else ""
            message = f"said {wording(claim.text, scene.show)}{why}: {scene.show(text)}"
            yield Finding(message, failed[-1] if failed else None, None, {"$not": claim.text}, text)
            return
