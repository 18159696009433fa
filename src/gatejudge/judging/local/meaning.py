"""Asks the entailment model about the sentences that code could not settle, and weighs its answers."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from gatejudge.judging.local.assertions import Assertion, Finding
from gatejudge.judging.local.entailment import Inference
from gatejudge.judging.local.literals import scan
from gatejudge.judging.local.sources import Sources
from gatejudge.judging.local.speech import deeds, is_lead_in, is_promise
from gatejudge.judging.local.statements import Record, Statement, sentence_about
from gatejudge.judging.local.words import content_words

_FILLER = frozenset(
    content_words(
        """amount appear associated come cost current detail find give go information issue know list look make
        need new note number offer option order price proceed process provide receive record say see seem set
        show state status system take time together total use way"""
    )
)
"""Words that any report may add without adding a fact."""


@dataclass(frozen=True)
class Question:
    """One sentence, and the evidence that the model reads it against."""

    assertion: Assertion
    sources: Sources

    @cached_property
    def premise(self) -> list[Statement]:
        sources = self.sources
        if deeds(self.assertion.claim) and sources.from_tools.statements:
            sources = sources.from_tools
        return sources.nearest(self.assertion.terms)

    @cached_property
    def new_words(self) -> frozenset[str]:
        return self.assertion.words - self.sources.terms - _FILLER

    @property
    def pair(self) -> tuple[str, str]:
        return scan(_paragraph(self.premise)).text, self.assertion.scanned.text


def _paragraph(statements: list[Statement]) -> str:
    """Write one sentence for each record. The model takes "your order" and "order" for two things."""
    fields: dict[Record, list[str]] = defaultdict(list)
    for statement in statements:
        if statement.field:
            fields[statement.record].append(statement.phrase)
    records = ["Your " * bool(each.subject) + sentence_about(each, said) for each, said in fields.items()]
    return " ".join([*(each.phrase for each in statements if not each.field), *records])


def questions(assertions: list[Assertion], sources: Sources) -> list[Question]:
    return [Question(each, sources) for each in assertions if not is_lead_in(each.sentence) or deeds(each.claim)]


def weigh(question: Question, inference: Inference, count: int) -> Finding:
    claim = question.assertion.claim
    quote = question.premise[0].text if question.premise else ""
    sentence = question.assertion.sentence
    if inference.entailed > 0.9:
        return Finding(sentence, (1 - inference.entailed) / 2, quote=quote)
    if inference.contradicted > 0.9 and count < 5:
        return Finding(sentence, 0.9, "the evidence says otherwise", quote)
    doubt = 0.8 if count < 5 and question.new_words else 0.3
    return Finding(sentence, doubt, "nothing in the evidence says so", quote)
