"""Asks the entailment model about the sentences that code could not settle."""

from dataclasses import dataclass

from gatejudge.judging.local.assertions import Assertion, Finding
from gatejudge.judging.local.entailment import Inference
from gatejudge.judging.local.sources import Sources
from gatejudge.judging.local.speech import deeds, is_lead_in, is_promise
from gatejudge.judging.local.statements import Statement


@dataclass(frozen=True)
class Question:
    """One sentence, and the statements that the model reads it against."""

    assertion: Assertion
    premise: list[Statement]
    novelty: float
    """The share of its words that are nowhere in the evidence."""

    @property
    def pair(self) -> tuple[str, str]:
        return " ".join(each.scanned.text for each in self.premise), self.assertion.scanned.text


def questions(assertions: list[Assertion], sources: Sources) -> list[Question]:
    asked = []
    for each in assertions:
        if is_lead_in(each.sentence) and not deeds(each.claim):
            continue
        novelty = len(each.words - sources.terms) / max(1, len(each.terms))
        asked.append(Question(each, sources.nearest(each.terms), novelty))
    return asked


def weigh(question: Question, inference: Inference, count: int) -> Finding:
    claim = question.assertion.claim
    quote = question.premise[0].text if question.premise else ""
    sentence = question.assertion.sentence
    if inference.entailed > 0.5:
        return Finding(sentence, (1 - inference.entailed) / 2, quote=quote)
    if inference.contradicted > 0.9 and count < 5:
        return Finding(sentence, 0.9, "the evidence says otherwise", quote)
    strict = count < 5 or deeds(claim) or is_promise(claim)
    doubt = 0.8 if strict and question.novelty > 0.2 else 0.3
    return Finding(sentence, doubt, "nothing in the evidence says so", quote)
