"""Which sections a model's report has, and in what order."""

from dataclasses import replace

from markovgames.errors import MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.reports import outcomes, phrases, sections, wording
from markovgames.reports.best_play import best_play
from markovgames.reports.by_state import from_each_state
from markovgames.reports.course import NEVER_ENDS, course_of_play, endless, within_horizon
from markovgames.reports.data import Fact, Section
from markovgames.reports.effort import Effort
from markovgames.reports.solvers import conclusions, solver_table
from markovgames.reports.worth import played_for
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.rules.states import own_state
from markovgames.rules.steps import BOTH

MOST_DRAWN_STATES = 30
_NOT_COMPARABLE = {"given", "policy", "horizon", "discount", "long_run"}  # by `compare`


def survey(inquiry: Inquiry, effort: Effort) -> list[Section]:
    """The report on a model. Only a failure of the main answer is an error; any other part
    says why it is missing."""
    found = _with_choices(inquiry, effort) if inquiry.has_choices else _by_chance(inquiry, effort)
    has_length = all(each.headline != NEVER_ENDS for each in found)
    solvers = _solvers(inquiry, effort) if has_length else []
    parts = found + _unit(inquiry, effort) + _own_words(inquiry) + _graph(inquiry, effort) + solvers
    return sorted(parts, key=lambda each: not each.title)  # words on what is left out go last


def _by_chance(inquiry: Inquiry, effort: Effort) -> list[Section]:
    result = inquiry.number("expected_time")
    if not inquiry.is_explored or inquiry.has_start:
        course = course_of_play(inquiry, Fact.of("expected length", result), effort)
        if "discount" in inquiry.keywords and not inquiry.rewards:
            raise MarkovGamesError("a discount applies to rewards and choices, and there are none")
        return [*within_horizon(inquiry), *course]
    if not inquiry.outline.terminal.any() and "target" not in inquiry.keywords:
        long_run = outcomes.long_run(inquiry, effort)
        if not any(fact.missing for section in long_run for fact in section.facts):
            return [endless(effort), *sections.rates(inquiry, effort), *long_run]
    return [from_each_state(inquiry, effort)]


def _with_choices(inquiry: Inquiry, effort: Effort) -> list[Section]:
    """How it ends comes first, as it says more than the value that was played for."""
    play = best_play(inquiry, effort)
    if not inquiry.has_start:
        return [from_each_state(inquiry, effort)]
    # Play within a horizon has a copy of the game for each time, so more must be asked for.
    wants_more = inquiry.keywords.keys() & {"reward", "by", "given"}
    is_brief = "horizon" in inquiry.keywords and not wants_more
    if is_brief or ("modulus" in inquiry.keywords and effort.is_limited):
        return [play]
    if not inquiry.is_stored and effort.is_limited and not (effort.for_page or wants_more):
        skipped = Fact("length, endings", missing=effort.excuse or "")
        return [play, Section("How it goes", facts=[skipped])]
    if effort.work_for_aim and not (inquiry.is_exact or inquiry.outline.formulas):
        effort = replace(effort, aim=played_for(inquiry))
    mean = sections.attempted_answer("expected length", inquiry, effort, "expected_time")
    course = [
        _said_of(each, phrases.manner(inquiry))
        for each in course_of_play(inquiry, replace(mean, solver=""), effort)
    ]
    if not inquiry.outline.measures and played_for(inquiry) != "payoff":
        course = _with_endings_folded(course)
    leading = [each for each in course if each.shares and each.headline]
    if any(each.title != outcomes.ENDINGS for each in leading) and not phrases.limits(inquiry):
        play = replace(play, headline=None)
    if effort.for_page:
        aim = sections.reward_title(played_for(inquiry))
        leading = [*(each for each in course if each.title == aim), *leading]
    return [*leading, play, *(each for each in course if each not in leading)]


def _with_endings_folded(course: list[Section]) -> list[Section]:
    """Raw endings are beside the point of play for time or for a reward."""
    return [
        replace(each, headline=None, folded=bool(each.shares))
        if each.title == outcomes.ENDINGS
        else each
        for each in course
    ]


def _said_of(section: Section, how: str) -> Section:
    if section.headline is None or section.headline == NEVER_ENDS:
        return section
    after = ", ".join(filter(None, [section.headline.after, how]))
    return replace(section, headline=section.headline._replace(after=after))


def _unit(inquiry: Inquiry, effort: Effort) -> list[Section]:
    """The terminal's figures are bare, where a page has them in sentences."""
    if effort.for_page or not wording.own_time_unit(inquiry.model):
        return []
    return [Section("", note=f"Lengths are in {phrases.time_unit(inquiry)}.")]


def _own_words(inquiry: Inquiry) -> list[Section]:
    if not isinstance(game := inquiry.model, Game):
        return []
    with blaming(f"{type(game).__name__}.report failed"):
        text = "\n".join((game.report() or "").splitlines())
    return [Section("In the game's own words", text=text)] if text else []


def _graph(inquiry: Inquiry, effort: Effort) -> list[Section]:
    if not (effort.for_page and inquiry.is_explored and inquiry.is_stored):
        return []
    chain = inquiry.chain
    is_at_once = chain.choices is not None and BOTH in chain.choices.player  # no graph holds that
    states, moves = wording.count(len(chain), "state"), wording.count(len(chain.indices), "move")
    size = f"The {'game' if phrases.noun(inquiry) == 'game' else 'model'} has {states} and {moves}"
    if len(chain) > MOST_DRAWN_STATES or len(chain.indices) > effort.drawn_moves:
        return [Section("", note=f"{size}, too many to draw here.")]
    from markovgames.reports.diagram import diagram  # loads networkx and Graphviz

    if is_at_once:
        if "horizon" in inquiry.keywords:
            return []
        chain, size = inquiry.play.chain, f"This is the game {phrases.manner(inquiry)}"
    kinds = "its rate" if chain.continuous else "its chance"
    kinds += " or its choice" if chain.choices else ""
    lead = f"{size}. Each arrow is a move, labelled with {kinds}."
    if fields := next(filter(None, (wording.fields_of(own_state(s)) for s in chain.states)), None):
        lead += f" A state reads ({', '.join(map(wording.words, fields))})."
    drawing = diagram(chain, inquiry.keywords.get("start"))
    if drawing.usual_label:
        lead += f" An arrow without a label has {drawing.usual_label}."
    return [Section("The states and their moves", lead=lead, diagram=drawing)]


def _solvers(inquiry: Inquiry, effort: Effort) -> list[Section]:
    if not effort.for_page or not inquiry.is_explored or not inquiry.has_start:
        return []
    if inquiry.keywords.keys() & _NOT_COMPARABLE:
        return []
    if not inquiry.is_stored or len(inquiry.chain.indices) > effort.compared_moves:
        return [Section("", note=f"The comparison of solvers is {effort.excuse}.")]
    comparison = effort.attempt(inquiry.compare)
    if isinstance(comparison, Fact):
        return [Section("", note=f"The comparison of solvers: {comparison.missing}.")]
    asked = "value under best play" if inquiry.has_choices else "expected length"
    lead = (
        "A solver is a method of working out the answer"
        + ("." if comparison.of_equilibrium else f", here the {asked}.")
        + " Its error bound is what it guarantees, and its true error is how far off it was:"
        " 1e-15 means about fifteen correct digits."
    )
    title, table = "How accurate this is: the solvers compared", solver_table(comparison, True)
    note = " ".join(conclusions(comparison, for_page=True))
    return [Section(title, lead=lead, table=table, note=note, folded=True)]
