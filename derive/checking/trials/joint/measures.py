"""Expectations, probabilities, entropies and divergences, as sums over the values of a table's variables."""

from collections.abc import Callable, Sequence

from derive.checking.trials.joint.notation import (
    MAIN,
    Notation,
    densities,
    givens,
    heads,
    is_density_name,
    is_parameter,
    letter_of,
    pdf,
)
from derive.reading.blocks import ReadError
from derive.reading.meaning.probability import ANY_VALUE
from derive.reading.names import estimated, light, stem, under
from derive.reading.shapes.kinds import KindEvidence
from derive.reading.tree import (
    INFINITY,
    MOMENTS,
    ONE,
    ZERO,
    Node,
    arguments,
    free_in,
    function,
    make,
    minus,
    product,
    relation,
    replace,
    sym,
)

_MINUS_INFINITY = make("neg", INFINITY)
_UNCLEAR = "it is not clear what this expectation is over"


def is_information(call: Node) -> bool:
    """Whether a call is named as an entropy, a mutual information or a divergence is."""
    letter = stem(call.name)
    is_pair = len(arguments(call)) == 2 and all(
        any(is_density_name(name) for name in part.free) for part in arguments(call)
    )
    if "KL" in call.name.upper() or letter == "D" and "_" not in call.name and givens(call):
        return is_pair and not call.has("law", "density")
    return letter in ("H", "I", "MI") and "_" not in call.name and not call.has("diff", "add", "mul", "law")


def summed_out(trees: Sequence[Node], notation: Notation) -> list[Node]:
    """The trees with each such operator as an `over` node, whose third argument names its variable."""
    sums = _Sums(trees, notation)
    return [sums(tree, frozenset()) for tree in trees]


class _Sums:
    def __init__(self, trees: Sequence[Node], notation: Notation) -> None:
        self.notation, self.scope = notation, notation.scope
        self.nodes = [node for tree in trees for node in tree.walk()]
        self.seen = densities(trees)
        self.seen += [found for node in self.nodes if node.op == "P" and (found := self._as_density(node))]
        self.evidence = KindEvidence(self.scope)
        self.evidence.gather(trees)
        varying = (notation.subject(value) for each in self.seen for value in heads(each))
        self.letters = set(map(letter_of, varying))  # of the variables that some density is of
        self.summed = {node.args[1] for node in self.nodes if node.op in ("over", "integral", "sum")}
        bases = [node.args[1] for node in self.nodes if node.op == "div" and node.args[1].name == "ln"]
        self.base = bases[0] if bases else None  # where the step writes log_2, entropies are in bits

    def __call__(self, node: Node, bound: frozenset[Node]) -> Node:
        """`bound` are the variables of the sums around the node."""
        if node.op == "under":
            return self._moment(node.args[0], node.args[1], node.args[2:], bound).placed(node.span)
        if node.op in MOMENTS:
            return self._moment(node, make("nothing"), (), bound).placed(node.span)
        if node.op == "call" and is_information(node) and (found := self._information(node, bound)):
            return found.placed(node.span)
        node = node.map(lambda arg: self(arg, bound.union(node.bound))) if node.args else node
        return self._as_total(node) if node.op in ("over", "integral", "sum") else node

    def _as_total(self, node: Node) -> Node:
        """A sum or integral that the text writes, if it runs over the values of a variable."""
        body, variable, *ends = node.args
        values = [value for each in densities([body]) for value in arguments(each) if value.args[0] == variable]
        values += [value for each in self.seen for value in heads(each) if value.args[0] == variable and not ends]
        if not values:
            return node
        value = next((each for each in values if self.notation.subject(each) == variable), values[0])
        facts = [self.scope.about(name) for name in _spellings(self.notation.subject(value))]
        body = _without_own_set(body, variable)
        if node.op == "sum" and ends[1].op != "any":
            ranges = {other.args[2:] for other in self.nodes if other.op == "sum" and other.args[1] == variable}
            has_own = any(each.law or each.choices for each in facts) or any(n.name[:1] in "<>" for n in self._tests())
            if has_own or len(ranges) > 1 or ends[2:] or ends[0] not in (ZERO, ONE, _MINUS_INFINITY):
                raise ReadError("this sum may not be over all the values")
            is_alone = len({part.name for each in self.seen for part in arguments(each)}) == 1
            if ends[1].op == "sym" and not (is_alone and self.notation.subject(value).name.isupper()):
                return node
            if ends[1] != INFINITY or ends[0] == ONE:
                raise ReadError("this sum may not be over all the values")
        elif node.op == "sum":
            body = product([*(make("indicator", test) for test in ends[2:]), body])
        elif node.op == "integral":
            if ends[0] == INFINITY or ends[1] == _MINUS_INFINITY:
                raise ReadError("this integral runs backwards")
            ranges = {other.args[2:] for other in self.nodes if other.op == "integral" and other.args[1] == variable}
            is_signed = letter_of(variable) in ("mu", "w") or any("real" in each.traits for each in facts)
            is_whole = is_parameter(variable) and not is_signed and ranges in ({(ZERO, ONE)}, {(ZERO, INFINITY)})
            if ends[0] == ZERO and any(bound in ((">", ZERO), (">=", ZERO)) for each in facts for bound in each.bounds):
                ends[0] = _MINUS_INFINITY
            limits = [] if is_whole else list(zip((">", "<="), ends, strict=True))
            tests = [relation(variable, sign, end) for sign, end in limits if end not in (INFINITY, _MINUS_INFINITY)]
            body = product([*(make("indicator", test) for test in tests), body])
        return Node("over", (body, variable, value), node.op, node.span)

    def _tests(self) -> list[Node]:
        events = (node for node in self.nodes if node.op in ("P", "indicator"))
        return [part for node in events for part in node.walk() if part.op == "rel"]

    def _as_density(self, probability: Node) -> Node | None:
        """The `pdf` for P(X = x, Y | Z = z), in which every event sets a variable; else None."""
        try:
            parts = [
                [list(self.notation.values(part)) for part in side]
                for side in (heads(probability), givens(probability))
            ]
        except ReadError:
            return None
        if not all(parts[0] + parts[1]):
            return None
        of, given = ([value for part in side for value in part] for side in parts)
        random = {self.notation.subject(value) for value in of + given}
        if any(value.args[0] in random and value.args[0] != self.notation.subject(value) for value in of + given):
            return None
        return pdf(MAIN, of, given)

    def _moment(self, node: Node, measure: Node, listed: Sequence[Node], bound: frozenset[Node]) -> Node:
        if node.op == "E" and node.args[0].op == "indicator" and measure.op == "nothing":
            node = make("P", *node.args[0].args, *node.args[1:])
        if node.op == "P" and (found := self._as_density(node)):
            if any(self._is_random(value.args[0]) and value.name != repr(value.args[0]) for value in arguments(found)):
                raise ReadError("an equation between two random variables is not understood")
            return found
        if any(part.op == "integral" for part in self.nodes):
            node = _without_ties(node, self._is_random)
        bodies = [make("indicator", node.args[0])] if node.op == "P" else list(heads(node))
        conditions = [*givens(node), *(part for each in listed if each.op == "given" for part in each.args)]
        known = [value for part in conditions for value in self.notation.values(part)]
        events = [make("indicator", part) for part in conditions if not any(self.notation.values(part))]
        variables = [each for each in listed if each.op != "given"]
        fixed = {self.notation.subject(value): value.args[0] for value in known}
        density = self._measure(measure, variables, known, [*bodies, *events], bound)
        inner = bound.union(value.args[0] for value in heads(density))
        bodies, events = ([replace(self(part, inner), fixed) for part in side] for side in (bodies, events))
        if any(test.op != "rel" for part in bodies + events for test in _atoms_of_events(part)):
            raise ReadError("an event that has only a name is not understood here")

        def mean(body: Node) -> Node:
            total = _total(density, product([*events, body]))
            return make("div", total, _total(density, product(events))) if events else total

        if node.op in ("E", "P"):
            return mean(bodies[0])
        left, right = bodies[0], bodies[-1]
        if self.evidence.arrays:
            right = make("transpose", right)
        return minus(mean(make("mul", left, right)), make("mul", mean(left), mean(right)))

    def _measure(
        self,
        measure: Node,
        variables: Sequence[Node],
        known: Sequence[Node],
        bodies: list[Node],
        bound: frozenset[Node],
    ) -> Node:
        """The density that an expectation of the bodies is under."""
        notation = self.notation
        if measure.op not in ("pdf", "sym", "member", "nothing"):
            raise ReadError(_UNCLEAR)
        inside = _names_in(bodies)
        given = {letter_of(notation.subject(value)) for each in self.seen for value in givens(each)} - self.letters
        if measure.op == "nothing" and all(is_parameter(each) and letter_of(each) in given for each in variables):
            variables = []  # E_theta, of the law that has this parameter
        fixed = [notation.subject(value) for value in known]
        if measure.op == "pdf" and heads(measure)[0].args[0] != ANY_VALUE:
            density = pdf(measure.name, heads(measure), [*givens(measure), *known])
        elif measure.op != "nothing" or variables:
            density = self._like(measure, variables, known, inside)
        else:
            random = [name for name in inside if self._is_random(name, inside) and name not in fixed]
            rival = next((each for each in self.seen if each.name != MAIN and stem(each.name) == "q"), None)
            if rival and any(body.has("pdf") for body in bodies):
                notation.notes["the expectations are under q"] = None
                return rival
            if any(name.op == "member" and free_in(name.args) & free_in(bound) for name in random):
                raise ReadError(_UNCLEAR)
            if free_in(name for name in random if name.op == "member") - free_in(bodies):
                raise ReadError(_UNCLEAR)
            density = self._with_parameters(MAIN, [notation.value(name) for name in random], known)
        density = self._in_letters_of(density, inside)
        if _depends_on_more(bodies, density, fixed):
            raise ReadError(_UNCLEAR)
        return density

    def _in_letters_of(self, density: Node, inside: Sequence[Node]) -> Node:
        """The density with its variables spelt as in the body, which may have X for the x of E_{p(x)}."""
        values = []
        for value in heads(density):
            twins = [name for name in inside if name.op == "sym" and _spellings(name) == _spellings(value.args[0])]
            values.append(value if value.args[0] in inside or not twins else value.with_args(twins[0]))
        return pdf(density.name, values, givens(density))

    def _like(self, measure: Node, variables: Sequence[Node], known: Sequence[Node], inside: Sequence[Node]) -> Node:
        """A measure that is named in part, completed from a density of the step that it could be."""
        notation = self.notation
        named = measure if measure.op == "pdf" else notation.measure(measure) if measure.name else pdf(MAIN, ())
        known, letters = [*givens(named), *known], set(map(letter_of, variables))
        fits = [
            each
            for each in self.seen
            if heads(each)[0].args[0] != ANY_VALUE
            and (not letters or letters == {letter_of(notation.subject(value)) for value in heads(each)})
        ]
        table = named.name
        if table == "Q" and all(each.name != table for each in self.seen):  # the law whose density is q
            table = next((each.name for each in self.seen if stem(each.name) == "q"), table)
        if not any(each.name == table for each in self.seen) and stem(table) not in ("p", "q", "Q"):
            others = {node.args[1] for node in self.nodes if node.op == "under" and node.args[1].name}
            table = MAIN if len(others) == 1 else table  # the data's distribution D, or a policy for its paths
        if measure.op == "nothing" and not known and any(stem(each.name) == "q" for each in fits):
            notation.notes["the expectations are under q"] = None
            table = next(each.name for each in fits if stem(each.name) == "q")
        fits = [each for each in fits if each.name == table]
        is_complete = measure.op == "pdf" or table == MAIN and not (measure.name and notation.has_policy)
        if variables and (is_complete or not fits):
            return self._with_parameters(table, [notation.value(each) for each in variables], known)
        if not fits:
            point = self.scope.usage.arguments.get(measure.name)
            guessed = [name for name in inside if point and letter_of(name) == letter_of(point)]
            guessed = guessed or [name for name in inside if letter_of(name) in self.letters]
            if not guessed or len(guessed) > 1:
                raise ReadError(_UNCLEAR)
            return self._with_parameters(table, [notation.value(guessed[0])], known)
        best = max(fits, key=lambda each: len(heads(each)))
        taken = {letter_of(notation.subject(value)) for value in known}
        rest = [value for value in givens(best) if letter_of(notation.subject(value)) not in taken]
        of = [notation.value(each) for each in variables or map(notation.subject, heads(best))]
        return pdf(table, of, [*rest, *known])

    def _with_parameters(self, table: str, of: Sequence[Node], known: Sequence[Node]) -> Node:
        """The density of some variables, at the parameters that the step's own densities of them have."""
        subject = self.notation.subject
        letters = {letter_of(subject(value)) for value in of}
        taken = letters | {letter_of(subject(value)) for value in known}
        found = {
            letter_of(subject(value)): value
            for each in reversed(self.seen)
            if each.name == table and letters & {letter_of(subject(value)) for value in heads(each)}
            for value in givens(each)
            if value.name in self.notation.parameters or is_parameter(subject(value))
        }
        return pdf(table, of, [*known, *(found[letter] for letter in found if letter not in taken | self.letters)])

    def _is_random(self, name: Node, inside: Sequence[Node] = ()) -> bool:
        """Whether a name is a random variable. Beside a capital X, a small x is only one of its values."""
        if name.op not in ("sym", "member"):
            return False
        is_small = stem(name.name).islower()
        capitals = (node for node in self.nodes if node.op in ("sym", "member") and stem(node.name)[0].isupper())
        if is_small and any(letter_of(node) == letter_of(name) for node in capitals if node in inside or not inside):
            return False
        return bool(inside) and letter_of(name) in self.letters or self.evidence.is_random(name.name)

    def _log(self, node: Node) -> Node:
        return make("div", function("ln", node), self.base) if self.base else function("log", node)

    def _information(self, call: Node, bound: frozenset[Node]) -> Node | None:
        parts = arguments(call)
        if stem(call.name) not in ("H", "I", "MI"):
            first, second = self._pair(*parts)
            return self._averaged(densities([first])[0], self._log(make("div", first, second)), first, bound)
        are_laws = all(part.op == "pdf" or _is_bare_density(part) for part in parts)
        is_plain = all(stem(part.name) in tuple("XYZUVW") for part in parts)
        if not (is_plain or self.seen or "information" in self.scope.usage.topics):
            return None
        if are_laws and stem(call.name) == "H" and len(parts) <= 2:
            first, second = self._pair(parts[0], parts[-1])
            return make("neg", self._averaged(first, self._log(second), first, bound))
        values = [list(self.notation.values(part)) for part in parts]
        if not all(values):
            return None
        count, mark = len(heads(call)), call.args[-1].name if givens(call) else None
        if stem(call.name) == "H":
            return self._entropy(sum(values[:count], []), sum(values[count:], []), bound)
        if mark != ";" and count == 2:  # I(X, Y | Z)
            count, split = 1, 2
        elif mark == ";":  # I(X; Y, Z)
            split = len(parts)
        elif mark and mark.startswith("|"):  # I(X; Y | Z)
            split = count + int(mark[1:])
        else:
            return None
        first_, second_, given = (sum(part, []) for part in (values[:count], values[count:split], values[split:]))
        return minus(self._entropy(first_, given, bound), self._entropy(first_, second_ + given, bound))

    def _entropy(self, of: list[Node], given: list[Node], bound: frozenset[Node]) -> Node:
        """It is averaged over what is given, unless that has a value."""
        fixed = [value for value in given if value.name != repr(value.args[0]) or value.args[0] in bound]
        weight = pdf(MAIN, [*of, *(value for value in given if value not in fixed)], fixed)
        return make("neg", _total(weight, self._log(pdf(MAIN, of, given))))

    def _averaged(self, density: Node, body: Node, weight: Node, bound: frozenset[Node]) -> Node:
        """The sum of weight times body. A divergence given a capital X is averaged over X, if the step sums over x."""
        total = _total(density, body, weight)
        summed = {letter_of(each) for each in self.summed}
        outer = [
            value
            for value in givens(density)
            if value.args[0].name.isupper() and value.args[0] not in bound and letter_of(value.args[0]) in summed
        ]
        return _total(pdf(density.name, outer), total) if outer else total

    def _pair(self, first: Node, second: Node) -> tuple[Node, Node]:
        """Two distributions as densities of the same variables. Either may be a bare name, or a mixture of such."""
        written = densities([first, second])
        names = [part for side in (first, second) for part in _bare_densities(side)]
        tables = [self.notation.measure(name).name for name in names]
        sample = next(iter(written + [each for table in tables for each in self.seen if each.name == table]), None)
        point = next(filter(None, (self.scope.usage.arguments.get(name.name) for name in names)), sym("x"))
        if sample is None and names and self.scope.usage.indexed & {light(name.name) for name in names}:
            raise ReadError("these are vectors of probabilities")
        of = heads(sample) if sample else (self.notation.value(point),)
        variables = [self.notation.subject(value) for value in of if value.args[0] != ANY_VALUE] or [point]
        found = {name: self._completed(name, variables) for name in names}
        for each in written:
            if heads(each)[0].args[0] == ANY_VALUE:
                found[each] = pdf(each.name, [self.notation.value(each) for each in variables], givens(each))
        pair = replace(first, found), replace(second, found)
        if not all(side.has("pdf") for side in pair):
            raise ReadError("this divergence is not understood")
        return pair

    def _completed(self, name: Node, variables: Sequence[Node]) -> Node:
        named, subject = self.notation.measure(name), self.notation.subject
        letters = set(map(letter_of, variables))
        for each in self.seen:
            if each.name == named.name and {letter_of(subject(value)) for value in heads(each)} == letters:
                return pdf(named.name, [self.notation.value(variable) for variable in variables], givens(each))
        return pdf(named.name, [self.notation.value(variable) for variable in variables], givens(named))


def _depends_on_more(bodies: Sequence[Node], density: Node, fixed: Sequence[Node]) -> bool:
    """Whether the bodies may move with the density's variables in a way that is not written, as a fitted value does."""
    inside, own = _names_in(bodies), [value.args[0] for value in arguments(density)]
    loose = [name.name for name in inside if name not in own and name not in fixed and not is_parameter(name)]
    is_fitted = any(under("hat", name) or estimated(name) != name for name in loose)
    is_fitted |= any(part.op == "call" and under("hat", part.name) for body in bodies for part in body.walk())
    is_evidence = all(body.has("pdf") and not body.has("sum", "diff") for body in bodies)
    is_absent = bool(heads(density)) and all(value.args[0] not in inside for value in heads(density))
    return is_fitted or is_absent and not is_evidence


def _total(density: Node, body: Node, weight: Node | None = None) -> Node:
    total = make("mul", weight or density, body) if heads(density) else body
    for value in reversed(heads(density)):
        total = make("over", total, value.args[0], value, name="sum")
    return total


def _without_ties(node: Node, is_random: Callable[[Node], bool]) -> Node:
    """The event with X > a for X >= a, either way round. They are the same for a variable that is integrated over."""
    if node.op != "rel":
        return node.map(lambda arg: _without_ties(arg, is_random)) if node.has("rel") else node
    is_turned = is_random(node.args[1]) and not any(map(is_random, node.args[0].walk()))
    signs = {"<=": "<", ">": ">="} if is_turned else {">=": ">", "<": "<="}
    return Node("rel", node.args, signs.get(node.name, node.name), node.span)


def _without_own_set(body: Node, variable: Node) -> Node:
    """The body without the test x in X, since a set with the variable's own letter holds all its values."""
    first = body.args[0] if body.op == "mul" else body
    names = {rf"\mathrm{{in {name}}}" for name in _spellings(variable)}
    is_set = first is not body and (first.op == "indicator" or first.op == "call") and names & first.free
    return product(body.args[1:]) if is_set else body


def _spellings(variable: Node) -> frozenset[str]:
    name = light(variable.name)
    return frozenset({name, name.upper(), name.lower()} if len(name) == 1 else {name, variable.name})


def _is_bare_density(node: Node) -> bool:
    return node.op in ("sym", "member") and is_density_name(node.name)


def _bare_densities(node: Node) -> list[Node]:
    if node.op == "pdf" or _is_bare_density(node):
        return [node] * (node.op != "pdf")
    return [part for arg in node.args for part in _bare_densities(arg)]


def _names_in(trees: Sequence[Node]) -> list[Node]:
    """The symbols and members that stand free, outside any expectation that leaves nothing random."""

    def names(node: Node) -> list[Node]:
        if node.op in ("sym", "member"):
            return [node]
        if node.op == "under":
            own = [part for arg in node.args[1:] for part in heads(arg) if arg.op == "pdf" for part in part.args]
            inner = [name for arg in node.args[0].args for name in names(arg)]
            if node.args[1].name and not own and not node.args[2:]:
                return []
            outer = [name for arg in node.args[1:] for name in names(arg) if arg.op in ("pdf", "given")]
            return [name for name in inner + outer if name not in own and name not in node.args[2:]]
        if node.op in MOMENTS:
            given = givens(node)
            return [name for part in given for name in names(part.args[1] if part.op == "rel" else part)]
        return [name for arg in node.args for name in names(arg) if name not in node.bound]

    return list(dict.fromkeys(name for tree in trees for name in names(tree)))


def _atoms_of_events(tree: Node) -> list[Node]:
    def atoms(event: Node) -> list[Node]:
        return [part for arg in event.args for part in atoms(arg)] if event.op in ("and", "or", "not") else [event]

    return [part for node in tree.walk() if node.op == "indicator" for part in atoms(node.args[0])]
