"""Checks a sentence against the yes/no and null fields that it names.

A model reads "has parking, Wi-Fi and a pool" as entailed when two of the three are true.
"""

import re
from collections import Counter
from collections.abc import Iterator

from gatejudge.judging.local.assertions import Assertion, Finding
from gatejudge.judging.local.sources import Sources
from gatejudge.judging.local.statements import Statement
from gatejudge.judging.local.words import content_words, is_negated

_CONTRAST = re.compile(
    r"[;()]|\b(?:but|however|although|though|while|whereas|yet|except|despite)\b"
    r"|(?:,|\band) (?=(?:and )?(?:it|they|there|the \w+ (?:is|has|does)|is|has|does|offers|provides)\b)",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(r"(?:\b(?:is|are|was|were)(?: not|n't| un\w+)|: ?(?:no|not|false|none))\b", re.I)
_UNKNOWN = re.compile(
    r"\b(?:information|unknown|unclear|specified|unspecified|mention\w*|known|listed|details|data|whether|if"
    r"|null|yet)\b",
    re.IGNORECASE,
)


def check_switches(assertions: list[Assertion], sources: Sources) -> Iterator[Finding]:
    """Yield a finding for each sentence that reverses a yes/no field, or fills in a null one."""
    switches = _switches(sources)
    for assertion in assertions:
        for clause in _CONTRAST.split(assertion.claim):
            for name, statements in switches.items():
                said = _stance(clause, name)
                if said is None or any(each.switch is said for each in statements):
                    continue
                statement = statements[0]
                if (statement.is_null and _UNKNOWN.search(clause)) or _is_in_prose(name, said, sources):
                    continue
                problem = (
                    "the evidence leaves this open" if statement.is_null else "the evidence says otherwise"
                )
                yield Finding(assertion.sentence, 0.85, problem, statement.text)


def _switches(sources: Sources) -> dict[tuple[str, ...], list[Statement]]:
    """Group the fields by the words that name them, less a prefix that many share."""
    fields = [each for each in sources.statements if each.switch is not None or each.is_null]
    names = {each.field: tuple(content_words(each.field)) for each in sources.statements}
    prefixes = Counter(name[0] for name in names.values() if len(name) > 1)
    switches: dict[tuple[str, ...], list[Statement]] = {}
    for statement in fields:
        name = names[statement.field]
        if len(name) > 1 and prefixes[name[0]] > 1:
            name = name[1:]
        if name:
            switches.setdefault(name, []).append(statement)
    return switches


def _stance(clause: str, name: tuple[str, ...]) -> bool | None:
    """Whether the clause affirms or denies the named thing; None if it doesn't name it."""
    words = clause.split()
    for index, word in enumerate(words):
        stems = content_words(word)
        near = content_words(" ".join(words[max(0, index - 2) : index + 3]))
        if (name[-1] in stems and set(name) <= set(near)) or "".join(name) == "".join(stems):
            before, after = " ".join(words[: index + 1]), " ".join(words[index:])
            return not (is_negated(before) or _DENIED_AFTER.search(after))
    return None


def _is_in_prose(name: tuple[str, ...], said: bool, sources: Sources) -> bool:
    return any(not each.field and _stance(each.text, name) is said for each in sources.holding(name[-1]))
