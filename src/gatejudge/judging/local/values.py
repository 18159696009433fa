"""Checks that each date, time, amount and id in a text is in the evidence, or follows by arithmetic."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations

from gatejudge.judging.local.assertions import Assertion, Finding
from gatejudge.judging.local.literals import CURRENCY_KEYS, Literal
from gatejudge.judging.local.sources import Sources

_ARITHMETIC = re.compile(
    r"\b(?:total\w*|sum|difference|remain\w*|left|altogether|combined|sav(?:e|ings?)|additional|extra|net"
    r"|balance|each|both|per)\b|=",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(r"(?:\b(?:about|around|roughly|approximately|nearly|almost|over|under|than) |~)\W?$")
_UNIT = re.compile(r"[ -](?:business |working )?(?:minute|hour|day|week|month|year|star)")
_OPERANDS = 10
"""How many of the latest numbers a calculation may draw on. With more, any number could be reached."""


def check_values(assertions: list[Assertion], sources: Sources) -> Iterator[Finding]:
    """Yield a finding for each sentence with a literal that the evidence does not hold as it stands."""
    stated: list[Decimal] = []
    derived: set[str] = set()
    for assertion in assertions:
        literals = assertion.literals
        missing = [each for each in literals if not _is_held(each, sources)]
        stated += [value for each in literals if each not in missing and (value := _amount(each))]
        for literal in missing:
            value = _amount(literal)
            if value and (literal.readings[0] in derived or _follows(literal, assertion, stated, sources)):
                derived.add(literal.readings[0])
                stated.append(value)
                yield Finding(assertion.sentence, 0.3)
                continue
            nearest = sources.nearest(assertion.terms)
            kind = literal.readings[0].split(":")[0] + ":"
            alike = [each for each in nearest if any(key.startswith(kind) for key in each.scanned.keys)]
            quote = (alike or nearest)[0].text if nearest else ""
            # It may be a calculation with more steps than are tried here.
            doubt = 0.7 if value and _ARITHMETIC.search(assertion.sentence) else 0.93
            yield Finding(assertion.sentence, doubt, f"{literal.text} is not in the evidence", quote)


def _is_held(literal: Literal, sources: Sources) -> bool:
    if literal.readings[0].startswith("currency:") and not sources.terms & CURRENCY_KEYS:
        return True  # Tools often leave the currency unsaid.
    return not sources.terms.isdisjoint(literal.readings)


def _amount(literal: Literal) -> Decimal | None:
    kind, _, value = literal.readings[0].partition(":")
    return Decimal(value) if kind == "number" and len(value) < 16 else None


def _follows(literal: Literal, assertion: Assertion, stated: list[Decimal], sources: Sources) -> bool:
    value = Decimal(literal.readings[0].partition(":")[2])
    nearby = [
        amount
        for statement in sources.nearest(assertion.terms)
        for each in statement.scanned.literals
        if (amount := _amount(each))
    ]
    if literal.text.isalpha() and not _UNIT.match(assertion.sentence.partition(literal.text)[2]):
        # "Two of the reviews" counts some of a list.
        lengths = [each.numbers[0] for each in sources.statements if each.numbers]
        if value <= max(lengths, default=0):
            return True
    if _ROUGHLY.search(assertion.sentence.partition(literal.text)[0]):
        return any(abs(each - value) <= each / 10 for each in nearby)
    if not _ARITHMETIC.search(assertion.sentence):
        return False
    latest = list(dict.fromkeys(reversed(stated[-100:])))[:_OPERANDS]
    return value in _results(latest) or value in _results(nearby[:_OPERANDS])


def _results(operands: list[Decimal]) -> set[Decimal]:
    results = {sum(each, Decimal(0)) for size in (2, 3, 4) for each in combinations(operands, size)}
    for first, second in combinations(operands, 2):
        results |= {abs(first - second), first * second}
    return results | {2 * each for each in operands}
