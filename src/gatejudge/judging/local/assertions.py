"""The text under judgment, as the sentences in it that claim something."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gatejudge.judging.local.literals import Scanned, scan
from gatejudge.judging.local.sentences import split_sentences
from gatejudge.judging.local.speech import asserted_part
from gatejudge.judging.local.statements import spell_out
from gatejudge.judging.local.words import content_words


@dataclass(frozen=True)
class Assertion:
    sentence: str
    """As it was written."""
    claim: str
    """The sentence without its courtesies."""
    stands_alone: bool
    """Whether its message claims little else, so that it can't be a link or a summing-up."""

    @cached_property
    def scanned(self) -> Scanned:
        return scan(self.claim)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(content_words(self.scanned.prose))

    @cached_property
    def terms(self) -> frozenset[str]:
        return self.words | self.scanned.keys


@dataclass(frozen=True)
class Finding:
    """How one sentence stands with the evidence."""

    sentence: str
    doubt: float
    """From 0, surely supported, to 1, surely not. Above 0.5 the text fails."""
    problem: str = ""
    quote: str = ""


def messages(evidence: Any) -> list[list[str]]:
    """Return the sentences of each message in the evidence. JSON is spelt out first."""
    items = evidence if isinstance(evidence, list) else [evidence]
    spoken = [item for item in items if not (isinstance(item, Mapping) and item.get("role") == "user")]
    return [_sentences(item) for item in spoken]


def assertions(said: list[list[str]]) -> list[Assertion]:
    found: dict[str, Assertion] = {}
    for message in said:
        claims = {sentence: claim for sentence in message if (claim := asserted_part(sentence))}
        found |= {sentence: Assertion(sentence, claim, len(claims) <= 3) for sentence, claim in claims.items()}
    return list(found.values())


def _sentences(item: Any) -> list[str]:
    if isinstance(item, Mapping | list):
        return [statement.text for statement in spell_out("", item)]
    return [] if item is None else split_sentences(str(item))
