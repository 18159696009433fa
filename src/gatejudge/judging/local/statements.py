"""Evidence of any shape, spelt out as short statements."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from gatejudge.judging.local.literals import Scanned, number_key, scan
from gatejudge.judging.local.sentences import split_sentences
from gatejudge.judging.local.words import content_words, spell_name

_PROSE_WORDS = 9
"""A string with more words is read as sentences, not as a value."""
_READING_VERB = re.compile(r"^(?:get|fetch|find|look ?up|list|read|search|retrieve|query|check|show)\b ?")
_ID_FIELD = re.compile(r"(?:^| )(?:id|number|sku|code|name)$")
_SWITCH_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": False}


@dataclass(frozen=True)
class Record:
    """One JSON object, or one passage of prose."""

    origin: str
    """The name of the evidence that holds it."""
    place: tuple[int | str, ...] = ()
    subject: str = ""
    """What it describes: "order ord-7"."""
    identity: tuple[str, str] | None = None
    """The field and value that tell it from others of its kind."""


@dataclass(frozen=True)
class Statement:
    text: str
    record: Record
    field: str = ""
    """The name of the JSON field that it spells; empty for prose."""
    switch: bool | None = None
    """The value of a yes/no field."""
    is_null: bool = False
    numbers: tuple[Decimal, ...] = ()
    """Numbers that it gives without spelling them: a list's length, a column's sum."""
    is_support: bool = True
    """False for the arguments of a failed call: they may be mentioned, but prove nothing."""

    @cached_property
    def scanned(self) -> Scanned:
        return scan(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        """Its words and literals, in the forms in which they are compared."""
        numbers = map(number_key, self.numbers)
        return self.scanned.keys.union(self.scanned.implied, content_words(self.scanned.prose), numbers)


def spell_out(name: str, evidence: Any) -> Iterator[Statement]:
    """Yield the statements in one named piece of evidence."""
    for index, item in enumerate(evidence if isinstance(evidence, list) else [evidence]):
        record = Record(name, (index,))
        if isinstance(item, Mapping) and "tool" in item and "step" in item:
            yield from _call(item, record)
        elif isinstance(item, Mapping) and item.keys() == {"role", "text"}:
            yield from _prose(str(item["text"]), record)
        else:
            yield from _value("", item, record)


def _call(call: Mapping[str, Any], record: Record) -> Iterator[Statement]:
    tool = spell_name(str(call["tool"]))
    status, output = call.get("status"), call.get("output")
    arguments = list(_value("", call.get("args") or {}, replace(record, subject=tool)))
    if status == "error" or (status == "unknown" and output is None):
        yield from (replace(each, is_support=False) for each in arguments)
        if status == "error":
            detail = output if isinstance(output, str) else json.dumps(output or "", ensure_ascii=False)
            yield Statement(
                f"The attempt to {tool} failed with an error and was not done.", record, "failure"
            )
            yield from (replace(each, field="failure") for each in _prose(detail, record))
        return
    topic = _READING_VERB.sub("", tool)
    if topic == tool and status:
        yield Statement(f"The request to {tool} was made.", record, "call")
    record = replace(record, subject=topic if topic != tool else tool.split(" ", 1)[-1])
    yield from _value("", call.get("args") or {}, record)
    if output in ([], {}):
        yield Statement(f"No {record.subject} was found or is available.", record, "result")
    elif output is not None:
        yield from _value("", output, record)


def _value(field: str, value: Any, record: Record) -> Iterator[Statement]:
    if isinstance(value, Mapping):
        yield from _object(field, value, record)
    elif isinstance(value, list):
        yield from _list(field, value, record)
    elif isinstance(value, str) and (not field or len(value.split()) > _PROSE_WORDS):
        yield from _prose(value, record)
    else:
        yield _scalar(field or "result", value, record)


def _object(field: str, value: Mapping[str, Any], record: Record) -> Iterator[Statement]:
    fields = [(key if re.search(r"\d", key) else spell_name(key), each) for key, each in value.items()]
    if field:
        record = replace(record, subject=field, place=(*record.place, field))
    for name, each in fields:
        if _ID_FIELD.search(name) and type(each) in (str, int) and len(str(each)) < 60:
            kind = _ID_FIELD.sub("", name) or record.subject
            record = replace(record, subject=f"{kind} {each}".strip(), identity=(kind, str(each)))
            break
    for name, each in fields:
        yield from _value(name, each, record)


def _list(field: str, items: list[Any], record: Record) -> Iterator[Statement]:
    name = field or record.subject or "results"
    count = f"The number of {name} is {len(items)}." if items else f"There are no {name}."
    yield Statement(count, record, name, numbers=(Decimal(len(items)), *_column_sums(items)))
    for index, item in enumerate(items):
        nested = isinstance(item, Mapping | list) or len(str(item).split()) > _PROSE_WORDS
        if nested:
            yield from _value(field, item, replace(record, place=(*record.place, name, index)))
        else:
            yield Statement(f"The {name} include {item}.", record, name)


def _column_sums(items: list[Any]) -> list[Decimal]:
    sums: dict[str, Decimal] = {}
    for item in items:
        for key, value in item.items() if isinstance(item, Mapping) else [("", item)]:
            if type(value) in (int, float) and abs(value) < 1e15:
                sums[key] = sums.get(key, Decimal(0)) + Decimal(str(value))
    return list(sums.values())


def _scalar(field: str, value: Any, record: Record) -> Statement:
    owner = f" of {record.subject}" if record.subject else ""
    switch = _SWITCH_WORDS.get(str(value).lower())
    if value is None:
        return Statement(f"The {field}{owner} is not known.", record, field, is_null=True)
    if switch is not None:
        quality = re.sub(r"^(?:is|has) ", "", field)
        text = f"{(record.subject or 'it').capitalize()} is {'' if switch else 'not '}{quality}."
        return Statement(text, record, quality, switch)
    if field.endswith("cents") and type(value) is int:
        field, value = field.removesuffix("cents").strip() or "amount", Decimal(value) / 100
    if isinstance(value, str) and not re.search(r"[\d@/]", value):
        value = value.replace("_", " ")
    return Statement(f"The {field}{owner} is {value}.", record, field)


def _prose(text: str, record: Record) -> Iterator[Statement]:
    return (Statement(sentence, record) for sentence in split_sentences(text))
