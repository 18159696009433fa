"""Decides which sentences need the entailment model, and weighs its answers.

The model calls much that is true "neutral", and sees contradictions between things that merely differ. So
"neutral" fails a sentence only with a second sign, such as words that the evidence lacks.
"""

import re

from gatejudge.judging.local.assertions import Finding
from gatejudge.judging.local.entailment import Inference
from gatejudge.judging.local.literals import WEEKDAYS
from gatejudge.judging.local.questions import Question
from gatejudge.judging.local.speech import is_personal
from gatejudge.judging.local.words import content_words, is_negated

_ANY_CHANGE = frozenset(
    content_words(
        """added adjusted applied arranged booked changed charged completed confirmed created initiated issued made
        modified placed processed recorded removed saved scheduled sent set submitted updated upgraded used"""
    )
)
"""Verbs that fit whichever call changed something."""
_OBSERVATION = frozenset(content_words("checked found located looked noted retrieved reviewed tried verified"))
_SIMPLE_TERMS = 5


def needs_the_model(question: Question) -> bool:
    """Whether any answer could fail the sentence, unless it repeats the evidence word for word."""
    claim = _bare(question.assertion.scanned.text)
    if any(claim == _bare(each.scanned.text) for each in question.premise):
        return False
    return question.is_strict or _is_comparable(question) or _suspicion(question)[0] > 0.5


def weigh(question: Question, inference: Inference | None) -> Finding:
    """Turn the model's answer, if it was asked, into a doubt."""
    sentence = question.assertion.sentence
    quote = question.premise[0].text if question.premise else ""
    if inference is None:
        return Finding(sentence, 0.05 if question.is_strict else 0.15 + question.novelty / 4, quote=quote)
    if _is_contradicted(question, inference):
        return Finding(sentence, 0.9 if question.is_strict else 0.7, "the evidence says otherwise", quote)
    doubt, problem = _suspicion(question)
    if inference.entailed > (0.9 if _unproven_deeds(question) else 0.5):
        doubt = 0.05 + (1 - inference.entailed) * 0.8 + question.novelty / 4
        return Finding(sentence, min(doubt, 0.45), quote=quote)
    return Finding(sentence, doubt, problem, quote)


def _is_contradicted(question: Question, inference: Inference) -> bool:
    if question.is_strict:
        # The model finds "not yet" at odds with almost anything.
        is_pending = re.search(r"(?:not|n't)\b.*\byet\b", question.assertion.claim) and question.new_words
        return inference.contradicted > 0.7 and not is_pending
    return inference.contradicted > 0.99 and _is_comparable(question)


def _is_comparable(question: Question) -> bool:
    """Whether a contradiction can be trusted in a long text: in a near copy, or a short fact about a field."""
    assertion = question.assertion
    if not question.premise or question.is_promise:
        return False
    nearest = question.premise[0]
    if nearest.kind == "prose":
        return len(assertion.terms & nearest.terms) >= max(2, 0.6 * len(assertion.terms | nearest.terms))
    return (
        len(assertion.terms) <= _SIMPLE_TERMS
        and nearest.field not in WEEKDAYS
        and is_personal(assertion.claim)
        and re.search(r"\b(?:is|are|was|were|has|have)\b", assertion.claim) is not None
    )


def _suspicion(question: Question) -> tuple[float, str]:
    """Return the doubt, and its cause, that stands if the model does not find the sentence entailed."""
    new, novelty = len(question.new_words), question.novelty
    if _unproven_deeds(question):
        return 0.88 if question.is_strict else 0.7, "no successful tool call shows that it was done"
    if question.new_names:
        return 0.85 if question.is_strict else 0.72, f"{question.new_names[0]} is not in the evidence"
    if question.is_promise and new and (question.is_strict or novelty >= 0.4):
        return 0.8 if question.is_strict and new > 1 else 0.65, "nothing in the evidence promises that"
    if question.is_strict and (new or not question.premise):
        return min(0.9, 0.55 + novelty / 2), "nothing in the evidence says so"
    if new >= 3 and novelty >= (0.7 if question.assertion.stands_alone else 0.95):
        return 0.7, "nothing in the evidence is about that"
    return 0.35, ""


def _unproven_deeds(question: Question) -> frozenset[str]:
    verbs = question.deeds - _OBSERVATION
    if not verbs or is_negated(question.assertion.claim):
        return frozenset()
    tools = question.sources.from_tools
    if question.action:
        verbs -= _ANY_CHANGE
    shown = {verb for verb in verbs for each in tools.holding(verb) if each.kind != "failure"}
    return verbs - shown


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
