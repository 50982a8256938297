"""Put in for p(...) the model that the text states: a law, a signal plus noise, or a formula in other letters."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.checking.trials.antiderivatives import with_distribution_functions
from derive.checking.trials.averages import Averages, with_typical_members
from derive.checking.trials.joint.notation import givens, heads, is_parameter, letter_of, listed_variables
from derive.checking.trials.questions import Question
from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition, Reliability, is_square
from derive.reading.facts import ANY
from derive.reading.families import FAMILIES
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import is_bold, light, stem
from derive.reading.scope import Scope
from derive.reading.tree import (
    MOMENTS,
    ONE,
    ZERO,
    Node,
    free_in,
    fresh,
    make,
    minus,
    product,
    relation,
    substitute,
    sym,
)

MODEL = "each density and expectation is that of the law that the text states"

_LETTERS = ("p", "P", "Pr", "f", "pi", "q")
_VARIABLES = frozenset("TUXYZ")
_DATA = ("d", "data")


class Assignment(NamedTuple):
    """A variable of a density, and the value that it has there."""

    variable: Node
    value: Node

    @property
    def letter(self) -> str:
        return letter_of(self.variable)


def with_models(question: Question, scope: Scope) -> Question | None:
    """The question with a model for each density that stands on one side only, if any has one."""
    trees = [question.conclusion, *question.premises]
    if question.cited or question.conclusion.op != "rel":
        return None
    unfold = Unfolder(scope, chance=trees[0].has(*MOMENTS), nodes_left=[1000], keeps=is_density)
    if not question.premises and any(node.op == "call" and not is_density(node) for node in trees[0].walk()):
        with suppress(ReadError):  # a likelihood may have been defined as a product of densities
            longer = unfold(trees[0])
            trees = [longer] if _candidates(longer).keys() - _candidates(trees[0]).keys() else trees
    averages, written = Averages(scope, free_in(trees)), trees[0]
    trees = trees if question.premises else [with_distribution_functions(written, scope)]
    if not question.premises and written.has("over", "integral", *MOMENTS):
        trees = [averages(with_typical_members(trees[0], scope))]
    sides = [_candidates(side) for side in (*trees[0].args, *trees[1:])]
    models = _Models(scope, trees, question.test in ("proportional", "constant"))
    lone = (node for side in sides for node in side if sum(node in other for other in sides) == 1)
    found = {node: model for node in lone if (model := models.of(node))}
    if trees[0].args[0].op == "E" and (mean := models.mean(*trees[0].args)):
        found[trees[0].args[0]] = mean
    if not found and trees[0] == written:
        return None

    def changed(node: Node) -> Node:
        return _in_place_of(found[node], node) if node in found else node.map(changed)

    used = (*(unfold.applied if written is not question.conclusion else ()), *averages.used, *models.used)
    conclusion, *premises = map(changed, trees)
    facts = tuple(averages.facts.items())
    return replace(question, conclusion=conclusion, premises=tuple(premises), cited=used, facts=facts)


def _in_place_of(model: Node, written: Node) -> Node:
    return Node(model.op, model.args, model.name, written.span)


def is_density(node: Node) -> bool:
    return node.op == "P" or node.op == "call" and stem(node.name) in (*_LETTERS, "F")


def _candidates(tree: Node) -> dict[Node, None]:
    return dict.fromkeys(filter(is_density, tree.walk())) if tree.has("call", "P") else {}


def _settings(density: Node) -> tuple[Assignment, list[Assignment]] | None:
    """The one variable that a density is of, and what it is given."""
    parts = [*heads(density), *givens(density)]
    names = listed_variables(density.name, density) if density.op == "call" else []
    settings = []
    for at, part in enumerate(parts):
        if part.op == "rel" and part.name == "=":
            settings.append(Assignment(*part.args))
        elif part.op in ("rel", "and", "or", "not") or at == 0 and density.op == "P":
            return None
        else:
            settings.append(Assignment(sym(names[at]) if at < len(names) else part, part))
    is_named = all(each.variable.op in ("sym", "member", "stack") or is_square(each.variable) for each in settings)
    return (settings[0], settings[1:]) if is_named and len(heads(density)) == 1 else None


@dataclass
class _Models:
    scope: Scope
    trees: Sequence[Node]
    is_up_to_a_factor: bool
    used: list[Definition] = field(default_factory=list)

    def of(self, node: Node) -> Node | None:
        if stem(node.name) == "F":
            return self._distribution_function(node)
        if not (settings := _settings(node)):
            return None
        if not _is_plain(node):
            return None
        own, given = settings
        return self._model(node, own, given) or self._posterior(node, own, given)

    def mean(self, moment: Node, written: Node) -> Node | None:
        """An expectation under a density that the text writes out, between the limits that the other side has.

        It is divided by the density's total there, so wrong limits do not pass.
        """
        binders = []
        written = next((node for node in written.walk() if node.op in ("integral", "sum")), written)
        while written.op in ("integral", "sum") and len(written.args) == 4 and written.args[1].op == "sym":
            binders.append(written)
            written = written.args[0]
        points = {sym(binder.args[1].name.upper()): binder.args[1] for binder in binders}
        random = {sym(name) for name in moment.free if name in _VARIABLES}
        if moment.args[1:] or moment.args[0].has(*MOMENTS) or not random or not random <= points.keys():
            return None
        if any(self.scope.about(name.name).law or self.scope.definitions.find(name) for name in random):
            return None
        for definition in self._definitions(make("call", name="p")):
            stated = definition.name
            if stated.op == "call" and set(heads(stated)) == set(points.values()) and definition.body.op != "law":
                totals = [make("mul", substitute(moment.args[0], points), definition.body), definition.body]
                for binder in reversed(binders):
                    totals = [make(binder.op, total, *binder.args[1:]) for total in totals]
                self.used.append(definition)
                return make("div", *totals)
        return None

    def _model(self, node: Node, own: Assignment, given: Sequence[Assignment]) -> Node | None:
        if own.value.op == "stack":
            each = own.value.args[0].args[-1] if own.value.args[0].op == "rel" else own.value.args[0]
            return self._sample(node, each, given, own.value.args[1:4])
        index, facts = fresh("i", free_in(self.trees)), self.scope.about(light(own.value.name))
        capital = self.scope.about(light(own.value.name).upper())
        is_sample = own.value.op == "sym" and (facts.indices or capital.indices and own.variable == own.value)
        is_sample = is_sample or own.value.op == "sym" and is_bold(own.value.name) and self._has_members(own.value)
        if is_sample and (
            found := self._sample(
                node, _member(own.value, index), given, (index, ONE, facts.length or capital.length or ANY)
            )
        ):
            return found
        return self._by_definition(node, own, given) or self._by_law(node, own, given)

    def _has_members(self, whole: Node) -> bool:
        return any(
            node.op == "member" and node.name == light(whole.name) for tree in self.trees for node in tree.walk()
        )

    def _sample(self, node: Node, each: Node, given: Sequence[Assignment], run: Sequence[Node]) -> Node | None:
        """The product over independent observations."""
        facts = self.scope.about(each.name)
        if "Markov" in self.scope.usage.topics and "independent" not in facts.traits or "independent" in facts.denied:
            return None
        inputs = [
            setting
            if is_parameter(setting.variable) or setting.letter != "x" or setting.value.op != "sym"
            else Assignment(*[_member(setting.value, run[0], is_vector=True)] * 2)
            for setting in given
        ]
        own = Assignment(each, each)
        body = self._by_definition(node, own, inputs) or self._by_law(node, own, inputs)
        return body and make("prod", body, *run)

    def _posterior(self, node: Node, own: Assignment, given: Sequence[Assignment]) -> Node | None:
        """The prior times the likelihood, for a posterior in a step that holds up to a factor."""
        data = [each for each in given if not is_parameter(each.variable)]
        if not self.is_up_to_a_factor or not data or not is_parameter(own.variable):
            return None
        if len(data) == 1 and data[0].letter in _DATA:
            names = [name for name, facts in self.scope.facts.items() if facts.law and own.value.name in facts.law.free]
            data = [Assignment(sym(name.lower()), sym(name.lower())) for name in names if len(names) == 1]
        prior = self._model(node, own, [each for each in given if is_parameter(each.variable)])
        found = (self._model(node, each, [own, *(other for other in data if other != each)]) for each in data)
        factors = [factor for factor in found if factor and own.value.free <= factor.free]
        return product([prior, *factors]) if prior and factors else None

    def _by_law(self, node: Node, own: Assignment, given: Sequence[Assignment]) -> Node | None:
        variable, scope = own.variable, self.scope
        if stem(node.name) == "q" or variable.op not in ("sym", "member"):
            return None
        names = (variable.name, light(variable.name), light(variable.name).upper())
        facts = next((facts for facts in map(scope.about, names) if facts.law), None)
        if facts and facts.law:
            if facts.indices and variable.op == "sym":
                return None
            law = substitute(facts.law, dict(zip(facts.indices, variable.args, strict=False)))
        elif noisy := self._signal_and_noise(variable):
            law = noisy
        else:
            return None
        if node.op == "P" and not FAMILIES[law.name].discrete:
            return None
        # It must be given the random parameters of its law, and nothing whose own law depends on it.
        known = free_in(part for each in given for part in each)
        parents = {name for name in law.free if scope.about(name).law}
        children = free_in(found for name in known for each in {name, name.upper()} if (found := scope.about(each).law))
        others = [each for each in given if not is_parameter(each.variable) and each.letter not in _letters(law)]
        if not parents <= known or not children.isdisjoint(names):
            return None
        if any(each.value.free.isdisjoint(law.free) for each in others):
            return None
        law = substitute(law, {each.variable: each.value for each in given})
        return Node("density", (own.value, *law.args), law.name)

    def _signal_and_noise(self, variable: Node) -> Node | None:
        """The law of y, where y is a signal plus normal noise."""
        for definition in self.scope.definitions.matching(variable):
            body = definition.apply(variable) or ZERO
            noise = body.args[-1] if body.op == "add" else body
            facts = self.scope.about(noise.name)
            if noise is not body and facts.law and facts.law.name == "normal":
                self.used.append(definition)
                mean, variance = substitute(facts.law, dict(zip(facts.indices, noise.args, strict=False))).args
                return make("law", make("add", *body.args[:-1], mean), variance, name="normal")
        return None

    def _by_definition(self, node: Node, own: Assignment, given: Sequence[Assignment]) -> Node | None:
        """The density by a stated formula: p(x | t) gives p(x_i; t), and one for P(y = 1 | x) gives P(y | x)."""
        stated = [
            (definition, settings[0], values)
            for definition in self._definitions(node)
            if (settings := _settings(definition.name)) and settings[0].letter == own.letter
            if (values := _paired(settings[1], given, definition.body)) is not None
        ]
        for definition, setting, values in stated:
            if (more := _paired([setting], [own], definition.body)) is not None:
                self.used.append(definition)
                body = substitute(definition.body, values | more)
                return Node("density", (own.value, *body.args), body.name) if body.op == "law" else body
        choices = set(self.scope.about(own.variable.name).choices)
        if not {setting.value for _, setting, _ in stated} | choices <= {ZERO, ONE}:
            return None
        for definition, setting, values in stated:
            if own.value.free or own.value in (ZERO, ONE):
                self.used.append(definition)
                chance = substitute(definition.body, values)
                chance = chance if setting.value == ONE else minus(ONE, chance)
                yes, no = make("pow", chance, own.value), make("pow", minus(ONE, chance), minus(ONE, own.value))
                return make("mul", yes, no) if own.value.free else chance if own.value == ONE else minus(ONE, chance)
        return None

    def _definitions(self, node: Node) -> Iterator[Definition]:
        known = self.scope.definitions
        equations = (each for each in reversed(known.conditions) if each.tree.op == "rel" and each.tree.name == "=")
        supposed = [
            Definition(each.tree.args[0], each.tree.args[1], each.tree.args[1], None, "", each.source, each.reliability)
            for each in equations
        ]
        for definition in (*known, *supposed):
            name = definition.name
            if not is_density(name) or stem(name.name) == "F" or not _is_plain(name):
                continue
            is_formula = not _candidates(definition.body) and definition.reliability in (
                Reliability.STATED,
                Reliability.CASE,
            )
            if is_formula and (stem(name.name) == "q") == (stem(node.name) == "q"):
                is_known = stem(name.name) != "f" or stem(node.name) == "f" or "densities" in self.scope.usage.topics
                yield from [definition] * is_known

    def _distribution_function(self, call: Node) -> Node | None:
        """P(X <= t), for F_X(t), or for F(t) where the text has only one random variable."""
        scope = self.scope
        if (
            len(call.args) > 1
            or scope.definitions.find(call)
            or any(tree.has("diff", "integral", "over", "limit") for tree in self.trees)
        ):
            return None
        if names := listed_variables(call.name, call):
            return make("P", relation(sym(names[0]), "<=", call.args[0]))
        moments = (node for tree in self.trees for node in tree.walk() if node.op in MOMENTS)
        inside = {
            part for node in moments for part in node.walk() if part.op in ("sym", "member") and part.name in _VARIABLES
        }
        declared = {name for name, facts in scope.facts.items() if "random" in facts.traits and "_" not in name}
        variables = {part.name for part in inside} | declared | scope.usage.introduced & _VARIABLES
        if call.name != "F" or len(variables) != 1 or not inside:
            return None
        variable = min(inside, key=repr)
        if (
            scope.definitions.find(variable)
            or variable.op == "member"
            and "identical" not in scope.about(variable.name).traits
        ):
            return None
        return make("P", relation(variable.with_args(*[ONE] * len(variable.args)), "<=", call.args[0]))


def _is_plain(density: Node) -> bool:
    """Whether its subscript, if it has one, is a parameter or its variables, and no label."""
    return (
        "_" not in density.name or density.name.endswith(r"_{\cdot}") or bool(listed_variables(density.name, density))
    )


def _letters(tree: Node) -> set[str]:
    return {letter_of(sym(name)) for name in tree.free}


def _member(whole: Node, index: Node, is_vector: bool = False) -> Node:
    name = whole.name.replace("X", "x") if is_vector else light(whole.name)
    return Node("member", (index,), name)


def _paired(stated: Sequence[Assignment], used: Sequence[Assignment], body: Node) -> dict[Node, Node] | None:
    """What to put for each name in a formula. Only parameters may be left out, on either side."""
    values: dict[Node, Node] = {}
    rest = list(used)
    for setting in stated:
        same = [each for each in rest if each.letter == setting.letter]
        other = next((each for each in same if each.variable == setting.variable), same[0] if same else None)
        if other is None:
            if not is_parameter(setting.variable):
                return None
            continue
        rest.remove(other)
        if setting.value.op == "member" == other.value.op and all(arg.op == "sym" for arg in setting.value.args):
            values |= dict(zip(setting.value.args, other.value.args, strict=False))
        if setting.value.op in ("sym", "member") and not setting.value.name.startswith(r"\mathrm"):
            is_label = setting.value.op == "member" and len(setting.value.free) == 1
            if is_label and setting.value != other.value:
                return None
            values[setting.value] = other.value
        elif setting.value != other.value:
            return None
    return values if all(each.variable == each.value and each.value.free <= body.free for each in rest) else None
