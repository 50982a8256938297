"""Doubts about how the step itself was read: its shapes, brackets and unstated conventions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from derive.checking.doubts.case import Case, Doubt
from derive.checking.trials.atoms import is_atom
from derive.checking.trials.edits import Evidence, quoted, text_of
from derive.checking.trials.posing import Attempt
from derive.checking.trials.presumptions import POSITIVE, SYMMETRIC, has_corners, listed
from derive.checking.trials.trial import Trial
from derive.reading.blocks import ReadError
from derive.reading.meaning import DIFFERENTIAL, PARTIAL_EXPECTATION
from derive.reading.names import bold_and_light, readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.binders import GUESSED_LIMITS
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.syntax.atoms import UNKNOWN_COMMAND
from derive.reading.syntax.parser import STRAY_BRACKET
from derive.reading.tree import Node, free_in
from derive.reading.usage import INDEX_LETTERS

_OTHER_MEANINGS = {"i": "the imaginary unit", r"\Delta": "an operator"}
_DOTS = re.compile(r"\\[lc]?dots|\.\.\.")
_UNNAMED_SIZE = "n_{"


def shapes(case: Case) -> Iterator[Doubt]:
    error, scope, attempt = case.attempt.error, case.scope, case.attempt
    assert isinstance(error, ShapeError)
    if rows := sorted(name for name in case.names(attempt.written) if scope.usage.leading[name] > 2):
        shown = readable(rows[0])
        yield Doubt(
            "unknown-shape", f"{shown} seems to be a row", f"say that {shown} is a row vector", Evidence.OUT_OF_REACH
        )

    def is_sure(name: str) -> bool:
        has_shape = name in defined or scope.is_settled(name) or scope.is_declared(name) and not scope.is_distant(name)
        return has_shape or name in {*scope.usage.counts, *"ijk"}

    defined = {found.name.name for found in attempt.definitions}
    names = attempt.question.conclusion.free | case.names(attempt.written)
    at_fault = (
        node for tree in attempt.written for node in tree.walk() if node.span == error.span and node.op == "pow"
    )
    names = next((node.free for node in at_fault), names)
    is_starred = (
        error.span is not None and "*" in error.span.text and "\\" in error.span.text
    )  # it may be a convolution
    if (
        not error.certain
        or is_starred
        or scope.is_unfollowed
        and names
        or attempt.question.test == "law"
        or not all(map(is_sure, names))
    ):
        is_near = error.certain and not (is_starred or scope.is_unfollowed)
        weight = Evidence.PLAUSIBLE if is_near else Evidence.OUT_OF_REACH
        yield misfit(error, attempt, scope, weight)


def proviso(case: Case) -> Iterator[Doubt]:
    proviso = case.trial.proviso
    if proviso is None:
        return
    if proviso.presumption is None:
        remedy = "say so in the text, if that is what is meant"
        yield Doubt("ambiguous", f"this holds if {proviso.text}", remedy, Evidence.OUT_OF_REACH)
        return
    denied = any(case.scope.about(name).denied for name in proviso.names)
    bends = has_corners(case.attempt.written[0])
    is_left_open = all(case.scope.is_settled(name) for name in proviso.names)
    is_sign = proviso.presumption is POSITIVE
    is_left_open |= proviso.presumption is SYMMETRIC and _may_be_oblong(case, proviso.names)
    if not (denied or is_left_open or is_sign and (bends or "all roots" in case.scope.usage.topics)):
        remedy, weight = (
            "say so in the text, if that is what is meant",
            Evidence.OUT_OF_REACH if is_sign else Evidence.TYPICAL,
        )
        yield Doubt("needs-assumption", f"this holds if {proviso.text}", remedy, weight)


def _may_be_oblong(case: Case, names: Iterable[str]) -> bool:
    """Whether it is only the claim that makes these matrices square. Nobody means those to be symmetric."""
    before = case.attempt.written[1:] or case.attempt.written[0].args[:1]
    try:
        quantities = infer(before, case.scope, context=case.attempt.written).quantities
    except ReadError:
        return False
    shapes = [quantities[name].shape for name in names if name in quantities]
    return bool(shapes) and all(shape and shape[0] != shape[1] for shape in shapes)


def chosen_root(case: Case) -> Iterator[Doubt]:
    powers = (node for tree in case.solved for node in tree.walk() if node.op == "pow")
    may_not_vanish = any(power.args[1].free for power in powers)  # a factor x^(a - 1) is cancelled as positive
    if case.attempt.result.partly and (may_not_vanish or "one root" in case.scope.usage.topics):
        remedy = "say which values the unknown may take"
        yield Doubt("needs-assumption", "this keeps only some of the solutions", remedy, Evidence.OUT_OF_REACH)


def repaired(case: Case) -> Iterator[Doubt]:
    question = case.attempt.question
    if STRAY_BRACKET in question.open:
        yield Doubt("unreadable", "a bracket has no partner", "pair the brackets", is_placed=True, is_plain=True)
    if UNKNOWN_COMMAND in question.open:
        yield Doubt("unreadable", "this depends on a command that is not defined", "define it with \\newcommand")
    is_habit = DIFFERENTIAL in case.attempt.view.flipped & case.trial.habits
    if (question.conclusion.has("differential") or DIFFERENTIAL in question.open) and not is_habit:
        is_sure = "differentials" in case.scope.usage.topics
        weight = Evidence.TYPICAL if is_sure else Evidence.OUT_OF_REACH
        yield Doubt(
            "ambiguous",
            "it is not clear what varies under d",
            "say which symbols are constant, or write the derivative as a fraction",
            weight,
        )


def other_meaning(case: Case) -> Iterator[Doubt]:
    """A letter that was taken for a real number, and is usually something else."""
    written = case.attempt.question.conclusion
    if written.op == "rel" and written.args[0].op == "diff" and written.args[0] in written.args[1].args:
        message = "a total derivative is not told apart from the partial one"
        yield Doubt("ambiguous", message, "write the function with its arguments", Evidence.OUT_OF_REACH)
    factors = {arg.name for node in written.walk() if node.op == "mul" for arg in node.args if arg.op == "sym"}
    indices = free_in(arg for node in written.walk() if node.op == "member" for arg in node.args)
    for name in sorted(factors & written.free & _OTHER_MEANINGS.keys() - indices):
        is_counted = name == "i" and (case.scope.is_settled(name) or not _has_waves(written))
        if not is_counted and not case.scope.definitions.has_value(name):
            message = f"{readable(name)} may be {_OTHER_MEANINGS[name]}, which is not understood"
            yield Doubt("not-checked", message, f"if {readable(name)} is a real number, say so", Evidence.OUT_OF_REACH)


def _has_waves(tree: Node) -> bool:
    return any(node.name in ("exp", "e", "sin", "cos") for node in tree.walk())


def unreadable(case: Case) -> Iterator[Doubt]:
    conclusion = case.attempt.question.conclusion
    for name in filter(is_atom, case.involved):
        place = case.attempt.atoms.get(name)
        unread = (node for node in conclusion.walk() if node.op == "opaque" and node.span)
        part = next((node for node in unread if node.span == place), None)
        yield _not_understood(part) if part else unevaluated(case.trial)  # else it was set aside as a last resort
        return
    if (
        case.attempt.view.part != "whole"
        or case.attempt.view.flipped - case.trial.usual_flips
        or case.attempt.problem
        and case.attempt.problem.is_sketch
        or case.attempt.view.depth not in ("all", "latest")
    ):
        hides_order = any(node.op == "fn" and node.name in ("tr", "det") for node in conclusion.walk())
        is_inside = hides_order and case.attempt.view.part == "narrowest"  # tr AB = tr BA, though AB and BA differ
        yield replace(unevaluated(case.trial), weight=Evidence.OUT_OF_REACH) if is_inside else unevaluated(case.trial)


def _not_understood(part: Node) -> Doubt:
    assert part.span
    shown, reason = quoted(part.span), part.args[0].name
    message = f"in {shown}: {reason}"
    if _DOTS.search(part.span.text):
        return Doubt("unreadable", message, r"write the dots as a \sum or \prod, or with an index", is_placed=True)
    return Doubt(
        "unreadable",
        message,
        "check this step by hand, or write that part with sums, products and functions",
        is_placed=True,
    )


def unevaluated(trial: Trial) -> Doubt:
    """Why a claim as a whole could not be put to the test, and what would help."""
    whole = next((each for each in trial.attempts if each.view.part == "whole" and each.result.reason), None)
    if whole and not whole.written:  # an earlier view has used up the work, and its error says more
        whole = next((each for each in trial.attempts if each.error), whole)
    error = whole.error if whole else None
    if caveat := trial.caveat:
        return Doubt(caveat.code, caveat.message, caveat.remedy, is_placed=True, is_plain=True)
    if whole and isinstance(error, ShapeError):
        return misfit(error, whole, trial.scope)
    if error:
        return Doubt("unreadable", str(error), error.remedy or "write that part in plainer notation")
    if whole is None or not whole.result.reason:
        return Doubt("no-value", "this part could not be worked out", "")
    if whole.result.is_too_costly:
        names = dict.fromkeys(text_of(each.name, "") for each in whole.definitions)
        shown = [name for name in names if name][:3]
        message = f"with {listed(shown)} written out, {trial.reason}" if shown else trial.reason
        return Doubt("too-costly", message, "check again with --prove, which allows much more work")
    return Doubt("no-value", trial.reason, whole.result.remedy)


def misfit(error: ShapeError, attempt: Attempt, scope: Scope, weight: Evidence = Evidence.TYPICAL) -> Doubt:
    """It asks only for shapes that the text has not given."""
    written = attempt.question.conclusion.free - INDEX_LETTERS - scope.usage.counts
    loose = [name for name in sorted(written) if not scope.about(name).shape and not scope.about(name).member_shape]
    names = [readable(name) for name in loose if name in error.names]
    place = text_of(Node("opaque", span=error.span), "")
    remedy = (
        f'declare the shape of {listed(names[:4])}, as in "x is a number" or "x is in R^n"'
        if names
        else "check the transposes and the order of the factors; if they are right, declare each shape again"
    )
    return Doubt("unknown-shape", f"the shapes may not fit{f' in {place}' * bool(place)}: {error}", remedy, weight)


def guesses(case: Case) -> Iterator[Doubt]:
    """Something that the text leaves unsaid was filled in from the letters."""
    quantities, scope = case.quantities, case.scope
    random = [name for name in case.involved if name in quantities and case.is_random(name) and not is_atom(name)]
    if PARTIAL_EXPECTATION in case.attempt.question.open and len(random) > 1:
        yield Doubt("ambiguous", "it is not clear what each expectation is over", "say which symbols are random")
    for name in random:
        declared = any(scope.about(twin).traits & {"random", "event"} for twin in bold_and_light(name))
        if not declared and stem(name) not in tuple("XYZAB"):
            shown = readable(name)
            remedy = f"say that {shown} is a random variable, or a constant"
            yield Doubt("ambiguous", f"it is not clear whether {shown} is random", remedy, Evidence.PLAUSIBLE)
    counts = [
        name for name in case.names([*case.left, *case.right]) if quantities[name].is_size or name in tuple("nNmK")
    ]
    if len(counts) > 1 and any(name.startswith(_UNNAMED_SIZE) for name in counts):
        yield Doubt("unknown-range", "it is not clear how many terms a sum has", "give the sum its limits")
    if any(tree.has("pdf") and tree.has("integral") for tree in (*case.left, *case.right)):
        yield Doubt("unknown-law", "this depends on the density that is integrated", "state the density")
    if any(node.name == GUESSED_LIMITS for tree in (*case.left, *case.right) for node in tree.walk()):
        yield Doubt("unknown-range", "the integral has no limits", "give it its limits")
    for liberty in case.attempt.liberties[:1]:
        yield Doubt("unknown-shape", f"this fails, taking it that {liberty}", "declare what the symbols are")
    if case.attempt.result.reason:
        weight = Evidence.TYPICAL if case.attempt.view.part == "whole" else Evidence.OUT_OF_REACH
        yield Doubt("no-value", case.attempt.result.reason, "state the domains", weight)
