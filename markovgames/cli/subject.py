"""What a command is about: a model, and the states that its options name."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from markovgames.chains.chain import Chain
from markovgames.chains.models import States, default_start, is_rules, starts_in
from markovgames.cli.conditions import AVOIDED, Condition, Measures
from markovgames.cli.typed_states import read_start, read_state, require_fields, with_chance
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.questions.asking.inquiry import PLAY_KEYWORDS, Inquiry, Keywords
from markovgames.questions.posing import slips
from markovgames.questions.posing.selection import mask_of, predicate
from markovgames.questions.posing.where import where
from markovgames.questions.table import find_question
from markovgames.reports.wording import field_names
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.rules.measures import measures_of
from markovgames.rules.states import After, State, states_at

_CHANCES = re.compile(r"([^=,]+=[\d./%]+,)+[^=,]+=[\d./%]+")  # as in A=0.3,B=0.7


def inquire(model: Chain | Game, options: Keywords, question: str | None = None) -> Inquiry:
    """With a command's options as the keywords of the questions."""
    return Subject(model, options, find_question(question or "expected_time").name).inquiry


@dataclass(frozen=True)
class Subject:
    """Reads options that name states. Most can be read only once the model is explored."""

    model: Chain | Game
    options: Keywords  # those that were given, as click has them
    main_question: str = "expected_time"
    most_stored: float | None = None  # as for an `Inquiry`

    @cached_property
    def inquiry(self) -> Inquiry:
        objectives = map(self.options.get, ("minimize", "maximize"))
        if "probability" in objectives and "target" not in self.options:
            warnings.warn("with no --target, this is the chance of ending at all", stacklevel=1)
        readers: dict[str, Callable[..., object]] = {
            "start": lambda _: self.start,
            "target": partial(self.states, role="target"),
            "given": partial(self.states, role="given state"),
            "avoid": partial(self.states, role=AVOIDED),
            "state": self.state,
            "by": lambda name: self._measures.by(name),
        }
        keywords = {k: readers[k](v) if k in readers else v for k, v in self.options.items()}
        typed = {
            name: ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in self.options.items()
        }
        return replace(self._exploring, keywords=keywords, typed=typed)

    @cached_property
    def _exploring(self) -> Inquiry:
        """Has the keywords that say how far to explore, with all that the stops may mean."""
        keywords = {name: self.options.get(name) for name in (*PLAY_KEYWORDS, "horizon", "time")}
        most = None
        if self.rules is not None:
            texts = [*self.options.get("target", ()), *self.options.get("avoid", ())]
            plain = [text for text in texts if not self._measures.condition(text)]
            stops = {*plain, *map(self._read, plain)}
            keywords |= {"start": self.start, "target": stops.__contains__ if stops else None}
            most = None if self._needs_all_states else self.most_stored
        inquiry = Inquiry.of(self.model, keywords)
        return replace(inquiry, main_question=self.main_question, most_stored=most)

    @property
    def rules(self) -> Game | None:
        """The model, if it is a game with `is_over` and `step`."""
        return self.model if isinstance(self.model, Game) and is_rules(self.model) else None

    @property
    def chain(self) -> Chain:
        return self._exploring.chain

    @cached_property
    def start(self) -> State:
        """A state, a dict of state to chance, or None for the model's own."""
        if not (texts := self.options.get("start")):
            return None
        if len(texts) == 1 and not self._has_chances(texts[0]):
            return self.any_state(texts[0])
        chances: dict[State, str] = {}
        for text, chance in map(with_chance, texts if len(texts) > 1 else texts[0].split(",")):
            if (state := self.any_state(text)) in chances:
                raise MarkovGamesError(f"the start {show(text)} is given twice")
            chances[state] = chance
        return chances

    @property
    def _needs_all_states(self) -> bool:
        """Whether a target's `measure=value` may mean states on the way, if no ending has it."""
        conditions = map(self._measures.condition, self.options.get("target", ()))
        return any(each and not (each.endings_only or each.is_field) for each in conditions)

    def _unexplored(self, texts: Sequence[str], role: str) -> States:
        """Like `states`, for rules that are not stored. A target's `measure=value` then means
        endings only."""
        named, midway = list[object](), list[Condition]()
        for text in texts:
            self._measures.refuse_misspelt(text)
            if (condition := self._measures.condition(text)) is None:
                parts = text.split(",") if type(self._example) is int else [text]
                named += map(self.any_state, parts)
            elif condition.applies_midway(role):
                midway.append(condition)
            else:
                named.append(where(**{condition.name: condition.value}))
        if not midway:
            return named
        assert self.rules is not None
        is_named = predicate(named, self.rules)
        return lambda state: is_named(state) or any(each.holds(state) for each in midway)

    def states(self, texts: Sequence[str], role: str) -> States:
        """The states that options name, one by one or as `measure=value`."""
        if not self._exploring.is_stored:
            return self._unexplored(texts, role)
        found = {text: self._several(text, role) for text in texts}
        for text in (text for text, states in found.items() if not states):
            warnings.warn(f"the rules never reach the {role} {show(text)}", stacklevel=1)
        return [state for states in found.values() for state in states]

    def state(self, text: str, role: str = "state") -> State:
        """The state or label that is typed so: as text, as a Python literal, or as printed."""
        if not self._exploring.is_stored:
            return self.any_state(text)
        chain = self.chain
        for candidate in (text, self._read(text)):
            if (number := chain.find(candidate)) is not None:
                return chain.states[number]
        if text in chain.labels:
            return text
        squeezed = "".join(text.split())
        matches = [state for state in chain.states if "".join(str(state).split()) == squeezed]
        if len(matches) != 1:
            if role == "state":
                require_fields(text, self._read(text), self._example)
            chain.index(text, role)
        return matches[0]

    @cached_property
    def _example(self) -> State:
        """A state that shows what the others look like."""
        return (
            self.chain.states[0] if self.rules is None else starts_in(default_start(self.rules))[0]
        )

    @cached_property
    def _measures(self) -> Measures:
        own = measures_of(self.model) if isinstance(self.model, Game) else self.model.measures
        return Measures(own, field_names(type(self._example)))

    def _read(self, text: str) -> State:
        return read_state(text, self._example, type(self.model).__module__)

    def _has_chances(self, text: str) -> bool:
        if not _CHANCES.fullmatch(text.replace(" ", "")):
            return False
        sets_a_field = text.partition("=")[0].strip() in self._measures.fields
        return not sets_a_field and (self.rules is not None or self.chain.find(text) is None)

    def any_state(self, text: str) -> State:
        """Of rules, a state whether play reaches it or not."""
        if self.rules is None:
            return self.state(text, "start")
        return read_start(text, self.rules, self._example)

    def _several(self, text: str, role: str) -> list[State]:
        chain = self.chain  # here, so that an error in exploring is not taken for an unknown state
        condition = self._measures.condition(text)
        if condition and chain.find(text) is None:
            found = self._meeting(condition, condition.applies_midway(role))
            return found or self._never_met(condition, role)
        with contextlib.suppress(UnknownStateError):
            return [self.state(text, role)]
        parts = [part.strip() for part in text.split(",")]
        if len(parts) > 1 and not isinstance(self._example, tuple):
            with contextlib.suppress(UnknownStateError):
                return [state for part in parts for state in self._several(part, role)]
        return self._never_reached(text, role)

    def _never_reached(self, text: str, role: str) -> list[State]:
        """No states, if this is one that rules merely do not reach. Anything else is a slip."""
        if self.rules is None:
            return [self.state(text, role)]
        self._measures.refuse_misspelt(text)
        try:
            mask_of(self.chain, [self._read(text)], role, self.rules)
        except UnknownStateError as slip:
            advice = re.sub(r"pass mg\.where\((\w+)=.*", r"write \1=VALUE", str(slip))
            raise UnknownStateError(advice) from None
        return []

    def _never_met(self, condition: Condition, role: str) -> list[State]:
        """No states, if the value is of a kind that some have. Anything else is a slip."""
        values = list(dict.fromkeys(map(condition.measure, self._candidates(condition))))
        if slips.unlike_any([condition.value], values):
            raise UnknownStateError(
                f"unknown {role} {show(f'{condition.name}={condition.text}')}: "
                f"{condition.name} is never {show(condition.text)}, only {slips.listed(values)}"
            )
        return []

    def _candidates(self, condition: Condition) -> Iterable[State]:
        """The states that a condition can be asked of."""
        if condition.endings_only:
            return self._endings
        return (state for state in self.chain.states if type(state) is not After)

    @cached_property
    def _endings(self) -> list[State]:
        stops = states_at(self.chain.states, self.chain.terminal.nonzero()[0])
        return list(filter(self._exploring.is_ending, stops))

    def _meeting(self, condition: Condition, anywhere: bool) -> list[State]:
        """The endings that meet it or, if none does, the states on the way that do."""
        with blaming(f"the measure {condition.name} failed"):
            found = [] if anywhere else list(filter(condition.holds, self._endings))
            return found or list(filter(condition.holds, self._candidates(condition)))
