"""Each call once. A trace may show it three times: requested, executed, and in every later prompt."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from gatejudge.model.values import MISSING, identity
from gatejudge.readers.builder import Call, arguments_of
from gatejudge.readers.spans import attributes
from gatejudge.readers.spans.span import Span
from gatejudge.readers.spans.tree import Place, is_same_tool


class Ledger:
    def __init__(self) -> None:
        self.spans: dict[Call, Span] = {}
        """The span of each call that was executed."""
        self._calls: dict[Span, Call] = {}
        self._known: defaultdict[Hashable, list[Call]] = defaultdict(list)
        """By id, and by name and arguments."""
        self._requested: dict[Call, list[Hashable]] = {}
        self._unexecuted: defaultdict[Hashable, dict[Call, None]] = defaultdict(dict)
        self._unrequested: defaultdict[str, dict[Call, None]] = defaultdict(dict)

    def request(self, call: Call, place: Place) -> None:
        self._note(call)
        self._requested[call] = [(place.tool, call.name), *([call.id] if call.id else [])]
        for key in self._requested[call]:
            self._unexecuted[key][call] = None

    def _note(self, call: Call) -> None:
        self._known[_content(call)].append(call)
        if call.id:
            self._known[call.id].append(call)

    def awaits(self, name: str, place: Place) -> bool:
        return any(not call.answered for call in reversed(self._unexecuted.get((place.tool, name), {})))

    def execute(self, span: Span, place: Place) -> Call | None:
        """Record a tool's span. Return its call if nothing has shown that call before."""
        ran = attributes.execution(span)
        call = self._twin(span, ran, place) or self._request_for(ran, place) or ran
        self._calls[span] = call
        self.spans.setdefault(call, span)
        for key in self._requested.get(call, ()):
            self._unexecuted[key].pop(call, None)
        if call is not ran:
            call.seconds = ran.seconds if call.seconds is None else call.seconds
            _complete(call, ran)
            return None
        if not isinstance(ran.arguments, dict) and ran.arguments is not MISSING:
            # A bare value is not malformed JSON: it is a parameter's name that the span lacks.
            ran.metadata, ran.arguments = {"input": ran.arguments}, MISSING
        self._note(ran)
        self._unrequested[ran.name][ran] = None
        return ran

    def _twin(self, span: Span, ran: Call, place: Place) -> Call | None:
        if place.tool in self._calls and is_same_tool(span, place.tool):
            outer = self._calls[place.tool]
            if not (ran.id and outer.id) or ran.id == outer.id:
                return outer
        for call in self._known.get(ran.id, [])[-1:]:
            if call in self.spans and self.spans[call].overlaps(span) and call.name == ran.name:
                return call
        return None

    def _request_for(self, ran: Call, place: Place) -> Call | None:
        by_id = self._unexecuted.get(ran.id)
        requests = by_id or self._unexecuted.get((place.tool, ran.name), {})

        def fits(call: Call) -> bool:
            return call.name == ran.name and attributes.fits(ran.arguments, call.arguments)

        choices = (
            (call for call in requests if not call.answered and fits(call)),
            (call for call in requests if not call.answered and (by_id or not (ran.id and call.id))),
            # Where clocks disagree, a tool seems to start after the prompt that holds its result.
            (call for call in reversed(requests) if by_id or (fits(call) and not (ran.id and call.id))),
        )
        return next((call for choice in choices for call in choice), None)

    def recall(self, mentions: list[Call], results: set[Call]) -> dict[Call, Call]:
        """Find the known call for each that one prompt repeats. `results` came without their calls."""
        found: dict[Call, Call] = {}
        taken: set[Call] = set()
        cursors: dict[Hashable, Iterator[Call]] = {}
        for mention in mentions:
            same_id = self._known.get(mention.id, [])
            if mention in results:
                call = next((each for each in same_id if not each.answered), same_id[-1] if same_id else None)
            else:
                key = mention.id if same_id else _content(mention)
                if key not in cursors:
                    cursors[key] = iter(list(self._known.get(key, ())))
                free = (each for each in cursors[key] if each not in taken and self._may_be(each, mention))
                call = next(free, None) or self._claim(mention)
                taken.add(call or mention)
                if call is None:
                    self._note(mention)
            if call:
                _complete(call, mention)
                found[mention] = call
        return found

    def _may_be(self, call: Call, mention: Call) -> bool:
        """History may name a call by another id than the reply did, such as that of its item."""
        return call in self._requested or not (call.id and mention.id) or call.id == mention.id

    def _claim(self, mention: Call) -> Call | None:
        """A span that had neither the id nor the arguments is known only by its name."""
        for call in self._unrequested[mention.name]:
            if call.arguments is MISSING and not (call.id and mention.id):
                del self._unrequested[mention.name][call]
                call.id, call.metadata = call.id or mention.id, {}
                self._known[mention.id or _content(mention)].append(call)
                return call
        return None


def _content(call: Call) -> Hashable:
    return call.name, None if call.arguments is MISSING else identity(list(arguments_of(call.arguments)))


def _complete(call: Call, other: Call) -> None:
    """Take from another sight of a call what the first one lacked. A failure seen anywhere stands."""
    if call.arguments is MISSING and (other.turn or isinstance(other.arguments, dict)):
        call.arguments = other.arguments
    if call.output is None:
        call.output = other.output
    if other.failed or call.failed is None:
        call.failed = other.failed
    call.answered = call.answered or other.answered
    call.decision = call.decision or other.decision
