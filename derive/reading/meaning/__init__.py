"""Decide what written notation means, from what is declared: call or product, power or transpose, index or label."""

from collections.abc import Callable, Sequence

from derive.reading.blocks import ReadError
from derive.reading.choices import Choices
from derive.reading.definitions import DENSITY_LETTERS, is_square
from derive.reading.facts import ANY, SCALAR
from derive.reading.families import FAMILIES, family_named
from derive.reading.functions import FUNCTIONS
from derive.reading.meaning import dots
from derive.reading.meaning.conventions import expected_under, mean_of
from derive.reading.meaning.ranges import read_range
from derive.reading.names import GREEK, estimated, is_bold, light, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import (
    ONE,
    OPTIMA,
    TWO,
    ZERO,
    Node,
    arguments,
    conjunction,
    function,
    literal,
    make,
    minus,
    num,
    product,
    relation,
    replace,
    substitute,
    sym,
)
from derive.reading.usage import INDEX_LETTERS, bare, is_transpose_mark, key_of

PARTIAL_EXPECTATION = "the expectation is over only some of the variables"

_FUNCTION_LETTERS = frozenset("f g h p q F G H J L P Q R ell phi psi sigma Phi Gamma".split())
_IDENTITY = frozenset({"I", r"\mathbf{I}", r"\mathrm{I}", r"\mathbb{I}", r"\mathrm{Id}"})
_ONES = frozenset({r"\mathbf{1}", r"\mathbb{1}"})
_CONDITIONS = ("rel", "and", "or", "not")
_DATA_LETTERS = frozenset("xyXY")
_PARAMETERS = ("w", "theta", "beta", "x", "mu", "z", "u", "v", "W", "t")
_CARRIERS = ("sup", "sub", "prime", "bar", "percent")  # these follow a bracket, and in a(b+c)^2 belong to the bracket


def resolve(
    tree: Node, scope: Scope, flipped: frozenset[str] = frozenset(), outer: frozenset[str] = frozenset()
) -> tuple[Node, frozenset[str]]:
    """The meaning of a parsed tree, and the choices left open. `outer` are the free indices of the statement."""
    resolver = Resolver(scope, flipped, outer)
    try:
        return resolver(tree), frozenset(resolver.open)
    except RecursionError:
        raise ReadError("the formula nests too deeply") from None


class Resolver(Choices):
    def __init__(self, scope: Scope, flipped: frozenset[str], outer: frozenset[str]) -> None:
        super().__init__(flipped)
        self.scope, self.outer = scope, outer
        self.bound: frozenset[str] = frozenset()

    def __call__(self, node: Node) -> Node:
        if node.op in _CARRIERS and (factors := self.split_product(node)):
            return Node("mul", tuple(map(self, factors)), span=node.span)
        rule = _RULES.get(node.op)
        result = rule(self, node) if rule else node.map(self)
        return result if result.span or not node.span else Node(result.op, result.args, result.name, node.span)

    def binding(self, indices: Sequence[Node], node: Node) -> Node:
        outer = self.bound
        self.bound = outer | {index.name for index in indices}
        try:
            return self(node)
        finally:
            self.bound = outer

    # Names

    def is_free_name(self, name: str) -> bool:
        """Whether the text leaves a name to its usual meaning."""
        return not (self.scope.is_declared(name) or self.scope.definitions.has_value(name) or name in self.bound)

    def symbol(self, node: Node) -> Node:
        name, scope = node.name, self.scope
        facts = scope.about(name)
        size = facts.shape[0] if facts.shape else ANY
        if name in _ONES or "ones" in facts.traits:
            return make("ones", self(size), ONE)
        if name == r"\mathbf{0}":
            return ZERO
        if name in _IDENTITY and not scope.definitions.has_value(name):
            square = facts.shape not in (None, SCALAR)
            if square or not scope.is_declared(name) and (name != "I" or self.choose(True, "", "I is a number")):
                return make("eye", self(size), self(size))
        if name in (r"\pi", "e", r"\mathrm{e}") and self.is_free_name(name):
            varies = (
                name in scope.usage.variables | scope.usage.equated
                or name == r"\pi"
                and name in scope.usage.indexed
                or scope.usage.is_transposed(name)
            )
            if name == r"\mathrm{e}" or self.choose(
                not varies, f"{readable(name)} is the constant", f"{readable(name)} is a variable"
            ):
                return Node("const", name=stem(name))
        definition = scope.definitions.function(name)
        if (
            definition
            and self.is_free_name(name) | ("function" in facts.traits)
            and name not in scope.usage.counts | scope.usage.variables
        ):
            if stem(name) not in DENSITY_LETTERS and (name not in scope.usage.values or stem(name) != "sigma"):
                return definition.name
        return node

    def indices(self, script: Node, base: str = "") -> list[Node] | None:
        """The indices in a subscript, or None where it is a label."""
        script = bare(script)
        parts = script.args if script.op in ("tuple", "mul") else (script,)
        if script.op == "mul" and (script.args[0].op == "num" and script.args[0].name != "1" or len(parts) > 3):
            parts = (script,)
        names = {part.name for part in script.walk() if part.op == "sym"}
        if script.has("label", "given", "rel", "dots", "apply") or len(parts) > 3:
            return None
        if not names <= INDEX_LETTERS | self.bound | self.outer | self.scope.usage.counts | self.scope.usage.indices | self.sizes(base):
            return None
        if script.op == "num" and len(script.name) == 2 and script.name.isdigit() and script.name[1] != "0":
            return [num(int(digit)) for digit in script.name]
        return [part if part.op == "sym" else self(part) for part in parts]

    def sizes(self, base: str) -> set[str]:
        """Letters that the dots in x_1, ..., x_d make an index of this base."""
        length = self.scope.about(base).length
        return set(length.free) if length else set("dpKND") if base in self.scope.usage.indexed else set()

    def subscripted(self, node: Node) -> Node:
        written, script = node.args
        if written.op == "call-fn" and written.name == "norm":
            order = [] if script.name in ("F", r"\mathrm{Fro}") else [self(script)]
            return function("norm", self(written.args[0]), *order)
        if written.op == "angle" and len(written.args) == 1:
            return self.expectation(script, [self(written.args[0])])
        if written.op == "bar" or written.op == "paren" and script.op == "rel":
            return self.evaluated(written.args[0], script, None)
        if bare(script).op in _CONDITIONS and written.name in (*_ONES, *_IDENTITY, "1"):
            return make("indicator", self(bare(script)))
        if (
            written.op == "num"
            or written.name in (*_ONES, *_IDENTITY, r"\mathbf{0}")
            and self.is_free_name(written.name) | (written.name in _ONES)
        ):
            return self.sized(written, script)
        base = written if written.op == "sym" else self(written)
        indices = self.indices(script, base.name)
        if base.op == "sym":
            if self.scope.definitions.function(f"{base.name}_{{{node.name}}}"):
                indices = None
            if indices and base.name == r"\delta" and len(indices) == 2:
                return function("delta", *indices)
            return (
                Node("member", tuple(indices), base.name)
                if indices
                else self.symbol(sym(f"{base.name}_{{{node.name}}}"))
            )
        if not indices:
            raise ReadError(f"the subscript {node.name} is not understood")
        return base.with_args(*base.args, *indices) if base.op == "member" else make("entry", base, *indices)

    def sized(self, written: Node, script: Node) -> Node:
        sizes = [self(part) for part in (script.args if script.op in ("dot", "tuple", "mul") else (script,))]
        if written.name in _IDENTITY:
            return make("eye", sizes[0], sizes[0])
        if "0" in written.name:
            return ZERO
        if "1" not in written.name or len(sizes) > 2:
            raise ReadError("a subscript on a number is not understood")
        return make("ones", sizes[0], sizes[1] if sizes[1:] else ONE)

    def raised(self, node: Node) -> Node:
        written, script = node.args
        if (
            written.op == "sub"
            and (inner := written.args[0]).op in ("bar", "paren")
            and self.is_evaluation(written, script)
        ):
            return self.evaluated(inner.args[0], written.args[1], script)
        counts_rounds = (
            bool(script.free)
            and script.free <= self.scope.usage.rounds
            and not self.scope.definitions.function(written.name)
        )
        if (
            key_of(written)
            and (counts_rounds or script.op == "paren" and script.name in "([" and self.is_counter(written, script))
            and (indices := self.indices(script))
        ):
            base = written if written.op == "sym" else self(written)
            return Node("member", (*indices, *base.args), base.name)
        if script.op == "mul" and script.args[0].op == "paren" and is_transpose_mark(script.args[-1]):
            return make("transpose", self(node.with_args(written, script.args[0])))
        if script.op == "label" and script.name.startswith("(") and script.name.endswith(r")\top"):
            return make("transpose", self(node.with_args(written, Node("paren", (sym(script.name[1:-5]),), "("))))
        if (
            script.name in (r"-\top", "-T")
            or script.op == "neg"
            and is_transpose_mark(script.args[0])
            and self.is_array(written)
        ):
            return make("transpose", make("pow", self(written), num(-1)))
        if is_transpose_mark(script) and written == ONE and not self.scope.is_declared("T"):
            return make("transpose", make("ones", ANY, ONE))
        if (
            is_transpose_mark(script)
            and not self.is_power_t(written, script)
            or script.name == "t"
            and "t" not in self.scope.usage.counts
            and self.is_array(written)
            and self.choose("transposes" not in self.scope.usage.talk, "^t transposes", "^t is a power")
        ):
            return make("transpose", self(written))
        if script.op == "entrywise":
            return Node("pow", (self(written), self(script.args[0])), "entrywise")
        if script.op == "label":
            base = self(written) if written.op != "sym" else written
            if base.op not in ("sym", "member"):
                raise ReadError(f"the superscript {script.name} is not understood")
            starred = Node(base.op, base.args, f"{base.name}^{{{script.name}}}")
            return self.symbol(starred) if base.op == "sym" else starred
        euler = (
            written.name == "e"
            and script.free
            and (self.scope.definitions.has_value("e") or "e" in self.scope.usage.equated)
        )
        base = Node("const", name="e") if euler else self(written)
        return function("exp", self(script)) if base == Node("const", name="e") else make("pow", base, self(script))

    def is_counter(self, written: Node, script: Node) -> bool:
        """x^{(i)} is an index, but a keyboard's e^(t) or x^(n-1) is a power."""
        typed = script.span is not None and script.span.source.text[script.span.start - 1 : script.span.start] == "^"
        return written.name != "e" and (not typed or script.args[0].name in ("i", "j", "t", "l"))

    def is_evaluation(self, written: Node, high: Node) -> bool:
        inner, low = written.args
        return (
            inner.op == "bar"
            or inner.name == "["
            and not (self.indices(low) and low.op != "num" and (high == TWO or is_transpose_mark(high)))
        )

    def is_array(self, written: Node) -> bool:
        for part in written.walk():
            facts = self.scope.about(part.name) if part.op == "sym" else None
            shape = facts and (facts.shape or facts.member_shape)
            if part.op in ("matrix", "tuple") or facts and (shape != SCALAR if shape else is_bold(part.name)):
                return True
            if (
                facts
                and not self.scope.is_declared(part.name)
                and stem(part.name) in "ABCHMPQSUVWX"
                and "probability" not in self.scope.usage.talk
            ):
                return True
        return False

    def is_power_t(self, written: Node, script: Node) -> bool:
        if script.op != "sym" or script.name != "T" or self.is_array(written):
            return False
        names = written.free
        counted = "T" in self.scope.usage.values | self.scope.usage.counts or self.scope.is_declared("T")
        numbers = all(
            self.scope.is_declared(name) or stem(name) in ("gamma", "p", "q", "lambda", "rho") for name in names
        )
        return counted and self.choose(numbers or written.has("num"), "^T is a power", "^T transposes")

    def primed(self, node: Node) -> Node:
        written = node.args[0]
        name = self.name_of(written)
        if name and self.scope.is_declared(name + node.name) or name + node.name in self.bound:
            return sym(name + node.name)
        if node.name == "'" and (self.scope.usage.primes_transpose or not name and self.is_array(written)):
            return make("transpose", self(written))
        base = self(written)
        if base.op == "call":
            return self.slope(base, len(node.name))
        if base.op == "fn" and len(base.args) == 1:
            return self.derivative_at(base.with_args(sym("#")), sym("#"), base.args[0], len(node.name))
        definition = self.scope.definitions.find(base)
        if base.op in ("sym", "member") and not (definition and definition.body.free):
            return Node(base.op, base.args, base.name + node.name)
        variable = self.likely_variable(definition.body if definition else base)
        return self.derivative_at(base, variable, variable, len(node.name))

    def name_of(self, written: Node) -> str:
        """The name that a letter with labels makes, or nothing."""
        if written.op == "sym":
            return written.name
        if written.op in ("sub", "sup") and (base := self.name_of(written.args[0])):
            if written.op == "sub":
                return f"{base}_{{{written.name}}}"
            return f"{base}^{{{written.args[1].name}}}" if written.args[1].op == "label" else ""
        return ""

    # Calls

    def split_product(self, node: Node) -> tuple[Node, Node] | None:
        """The two factors of a(b+c)^2, where a is no function."""
        if node.op == "apply":
            head, *items = node.args
            if self.is_call(head, items, node.name):
                return None
            bracket = Node("paren", tuple(items), node.name) if len(items) == 1 else Node("tuple", tuple(items), "()")
            after = head.span and node.span and node.span._replace(start=min(head.span.end, node.span.end))
            return head, Node(bracket.op, bracket.args, bracket.name, after or node.span)
        carries = node.op in _CARRIERS or node.op == "call-fn" and node.name == "factorial"
        factors = self.split_product(node.args[0]) if carries else None
        return factors and (factors[0], node.with_args(factors[1], *node.args[1:]))

    def is_call(self, head: Node, items: Sequence[Node], bracket: str) -> bool:
        scope, letter = self.scope, head
        while letter.op != "sym":
            letter = letter.args[0]
        name = self.name_of(head) or letter.name
        if items[0].op in _CONDITIONS or items[-1].op == "given":
            return True
        if head.op == "sup" and head.args[1].op != "paren" and not self.name_of(head):
            return (
                scope.definitions.function(letter.name) is not None
                and letter.name not in scope.usage.values
                or letter.name.startswith(r"\mathrm")
            )
        if head.op == "prime" and scope.usage.primes_transpose and not scope.definitions.function(letter.name):
            return False
        if (
            any(scope.definitions.table.get(n + "()") for n in (name, letter.name, letter.name + r"_{\cdot}"))
            or "function" in scope.about(name).traits
        ):
            return not (name in scope.usage.values and name == r"\sigma" and items[0].op == "add") or self.choose(
                True, "", f"{readable(name)}(...) is a product"
            )
        if len(items) > 1:
            return not (self.is_array(head) and scope.is_declared(name))
        if (
            head.op == "prime"
            or letter.name.startswith((r"\mathrm", r"\mathcal", r"\Gamma"))
            and not scope.definitions.has_value(name)
        ):
            return True
        facts = scope.about(name if scope.is_declared(name) else letter.name)
        valued = (
            facts.shape
            or facts.member_shape
            or facts.bounds
            or facts.choices
            or facts.traits & {"real", "constant", "integer", "random"}
        )
        if name in scope.usage.called and name not in scope.usage.values:
            return True
        if valued or bracket != "(" or name in self.bound or letter.name in _ONES:
            return False
        item = items[0]
        simple = key_of(item) is not None and item.op != "paren" or is_square(item) or self.name_of(item) != ""
        if definition := scope.definitions.find(sym(name)):
            return simple and estimated(self.name_of(item)) in definition.body.free
        if (
            head.op != "sym"
            and self.indices(head.args[1])
            and (
                scope.definitions.table.get(letter.name + "_")
                or key_of(head) in scope.usage.values
                or not simple
                and stem(name) not in "fgh"
            )
        ):
            return False
        if simple:
            return True
        usual = stem(name) in _FUNCTION_LETTERS or name in ("O", "o")
        return self.choose(
            usual and letter.name not in scope.usage.values and not (item.op == "add" and name in item.free),
            f"{readable(name)} is a function",
            f"{readable(name)}(...) is a product",
        )

    def applied(self, node: Node) -> Node:
        if factors := self.split_product(node):
            return make("mul", *map(self, factors))
        head, *items = node.args
        if head.op == "prime":
            return self.slope(self.called(head.args[0], items), len(head.name))
        if head.op == "sup" and head.args[1].op != "paren" and not self.name_of(head):
            if head.args[1].op == "neg":
                return Node("call", tuple(self.items(items)), self.name_of(head.args[0]) + "^{-1}")
            return make("pow", self.called(head.args[0], items), self(head.args[1]))
        return self.called(head, items)

    def called(self, head: Node, items: Sequence[Node]) -> Node:
        name, extra = self.function_name(head)
        if items[0].op in _CONDITIONS and (name in (*_ONES, *_IDENTITY) or stem(name) in ("delta", "Ind")):
            return make("indicator", conjunction([self(item) for item in items]))
        known = self.scope.definitions.table.get(name + "()")
        if (
            name in ("p", "q")
            and len(items) == 1
            and items[0].name == "="
            and items[0].args[0].name in tuple("XYZ")
            and ("q" in self.scope.usage.called or not self.scope.about(items[0].args[0].name).law)
        ):
            return Node("call", (self(items[0].args[1]),), name)  # p(X = 0) is p(0)
        if name in ("P", "p", "Q") and self.is_probability(items, bool(known) or name != "P"):
            return self.probability(items)
        if name in ("O", "o", r"\mathcal{O}") and not known:
            return make("order", self(items[0]), name="o" if name == "o" else "O")
        if name == "V" and not known and "probability" in self.scope.usage.talk and len(items) == 1:
            return make("Var", self(items[0]))
        args = self.items(items)
        if not known and (law := self.law(name, args)):
            return law
        if extra and args[-1].op == "given":
            args[-1] = args[-1].with_args(*args[-1].args, *extra)
        elif extra:
            args.append(make("given", *extra))
        return Node("call", tuple(args), name)

    def function_name(self, head: Node) -> tuple[str, list[Node]]:
        """A function's name, and the index or parameter that its subscript holds: f_i, h_theta."""
        if head.op in ("sub", "sup") and (base := self.name_of(head.args[0])) and head.args[1].op != "label":
            script = bare(head.args[1])
            if script.op == "sym" and (
                stem(script.name) in GREEK or stem(script.name) == "w" or script.name in ("i", "j", "k", *self.bound)
            ):
                return base + r"_{\cdot}", [script]
        if name := self.name_of(head):
            return name, []
        raise ReadError("this function's name is not understood")

    def items(self, items: Sequence[Node]) -> list[Node]:
        return dots.collapse(
            [make("given", *self.items(item.args)) if item.op == "given" else self(item) for item in items], "stack"
        )

    def law(self, name: str, args: Sequence[Node]) -> Node | None:
        """N(m, v) as a law, or N(x; m, v) as its density. A plain letter other than N names no family."""
        word = stem(name) if name.startswith(r"\math") or name == "N" else ""
        family = family_named(word) if len(word) > 1 or word in ("N", "U") else None
        flat = arguments(make("call", *args))
        if family is None or len(flat) - len(FAMILIES[family].domains) not in (0, 1):
            return None
        return Node("density" if len(flat) > len(FAMILIES[family].domains) else "law", flat, family)

    # Probability

    def is_probability(self, items: Sequence[Node], needs_relation: bool) -> bool:
        """P(X > a) and P(A | B), as opposed to a density P(x | theta)."""
        front = [item for item in items if item.op != "given"]
        if all(bare(item).op in _CONDITIONS for item in front):
            return True
        names = [
            part.name
            for item in items
            for part in item.walk()
            if part.op == "sym" and part.name not in INDEX_LETTERS | {"c"}
        ]
        traits = [self.scope.about(name).traits for name in names]
        capitals = bool(names) and all(
            stem(name)[0].isupper() and stem(name) not in "XYZ" and "cal" not in name or "mathrm" in name
            for name in names
        )
        return (
            any("event" in found for found in traits)
            or not needs_relation
            and capitals
            and not any("random" in found for found in traits)
        )

    def event(self, node: Node) -> Node:
        node = bare(node)
        if node.op in ("and", "or", "not", "mul"):
            return make("and" if node.op == "mul" else node.op, *map(self.event, node.args))
        negated = node.op == "prime" or node.op == "sup" and stem(node.args[1].name) in ("c", "C", "complement", "-")
        if negated:
            return make("not", self.event(node.args[0]))
        if node.op == "sym" and (inner := under("bar", node.name)):
            return make("not", sym(inner))
        return node if node.op == "sym" else self(node)

    def probability(self, items: Sequence[Node]) -> Node:
        given = [make("given", *map(self.event, item.args)) for item in items if item.op == "given"]
        return make("P", conjunction([self.event(item) for item in items if item.op != "given"]), *given)

    def expectation(self, subscript: Node, args: list[Node]) -> Node:
        measure = subscript.args[1] if subscript.op == "rel" else subscript
        if (
            measure.op == "apply"
            and self(measure).op == "call"
            or measure.op in ("sym", "sub")
            and stem(self.name_of(measure)) in ("p", "q")
        ):
            inside = (
                part for part in args[0].walk() if part.op == "call" and part.name == self.function_name(measure)[0]
            )
            density = self(measure) if measure.op == "apply" else next(inside, None)
            if subscript.op == "rel" and measure.op != "apply":
                density = density or Node("call", (self(subscript.args[0]),), self.name_of(measure))
            if density and not self.scope.about(density.args[0].name).law and len(args) == 1:
                return expected_under(density, args[0])
        if subscript.op != "nothing" and not self.scope.about(self.name_of(subscript)).bounds:
            self.open.add(PARTIAL_EXPECTATION)
        return make("E", *args)

    def named(self, node: Node) -> Node:
        """A function or operator that has a word for a name."""
        name, (subscript, *items) = node.name, node.args
        if name == "P":
            if self.is_probability(items, False):
                return self.probability(items)
            return Node("call", tuple(self.items(items)), "P")
        args = self.items(items)
        values = [arg for arg in args if arg.op != "given"]
        if name == "E" and "E is a function" in self.scope.usage.talk:
            return Node("call", tuple(args), "E")
        if name == "E" and len(values) == 1:
            return self.expectation(subscript, args)
        if name in ("Var", "Cov") and len(values) <= 2:
            return make("Var" if len(values) == 1 else "Cov", *args)
        if name == "log" and subscript.op != "nothing":
            return make("div", function("ln", *args), function("ln", self(subscript)))
        if name == "mean" and len(args) == 1:
            return self.overline(make("overline", items[0]))
        if name == "softmax" and subscript.op != "nothing":
            return make("entry", function(name, *args), self(subscript))
        if name == "binom" and len(args) == 3 or name == "exp" and len(arguments(make("call", *args))) == 2:
            return self.law(rf"\mathrm{{{name}}}", args) or node
        arity = (
            FUNCTIONS[name].arity
            if name in FUNCTIONS
            else 2
            if name == "Corr"
            else len(args)
            if name in ("max", "min", "diag", "norm")
            else 1
        )
        if len(values) != arity or len(args) != arity:
            raise ReadError(f"{name} takes {arity} argument{'s' * (arity > 1)}")
        return _DERIVED[name](*args) if name in _DERIVED else function(name, *args)

    def angle(self, node: Node) -> Node:
        if len(node.args) > 2 or node.args[-1].op == "given":
            raise ReadError("these angle brackets are not understood")
        return make("E" if len(node.args) == 1 else "inner", *map(self, node.args))

    def overline(self, node: Node) -> Node:
        index = sym("i'")
        return mean_of(self.with_index(node.args[0], index), index)

    def with_index(self, written: Node, index: Node) -> Node:
        """The body of a sum that leaves its index out, as in the sum of xy."""
        body = self(written)
        if any(part.op == "member" for part in body.walk()):
            letters = sorted(body.free & (INDEX_LETTERS - {"n", "m"}) - self.bound) or sorted(body.free & INDEX_LETTERS)
            return substitute(body, {sym(letters[0]): index}) if letters else body
        data = [
            name
            for name in body.free
            if name in _DATA_LETTERS
            or name in self.scope.usage.indexed
            or (self.scope.about(name).shape or SCALAR) != SCALAR
        ]
        return substitute(body, {sym(name): Node("member", (index,), light(name)) for name in data})

    # Sums

    def big(self, node: Node) -> Node:
        written, low, high = node.args
        found = read_range(low, high)
        scripts = {name for part in written.walk() if part.op in ("sub", "sup") for name in part.args[1].free}
        if (
            found.second
            and found.second.name in scripts - self.bound - set("nN")
            and self.choose(
                found.second.name not in self.outer,
                "the sum is over both indices",
                "the sum is over its first index only",
            )
        ):
            found.ends[found.second] = list(next(iter(found.ends.values())))
        if ANY in found.ends:
            letters = sorted(
                {
                    part.name
                    for sub in written.walk()
                    if sub.op in ("sub", "sup")
                    for part in sub.args[1].walk()
                    if part.name in "ijk" and part.name
                }
                - self.bound
            )
            index = sym(letters[0] if letters else "i'")
            if not letters and high.op == "nothing" and self.is_array(written):
                return make(node.op, make("entry", self(written), index), index, ONE, ANY)
            return make(
                node.op,
                self.binding([index], written) if letters else self.with_index(written, index),
                index,
                *map(self, found.ends[ANY]),
            )
        indices = [
            index if index.op == "sym" else sym(index.args[0].name + index.name) if index.op == "prime" else self(index)
            for index in found.ends
        ]
        body = self.binding(indices, written)
        if found.values:
            terms = [substitute(body, {indices[0]: self(value)}) for value in found.values]
            return make("add" if node.op == "sum" else "mul", *terms)
        conditions = [self.binding(indices, condition) for condition in found.conditions]
        outside: list[Node] = []
        if (
            node.op == "prod"
            and body.op in ("mul", "dot")
            and not body.args[-1].free & {i.name for i in indices}
            and body.args[-1].op == "call"
        ):
            if self.choose(True, "", "the product sign takes every factor after it"):
                body, outside = product(body.args[:-1]), [body.args[-1]]
        for index, ends in reversed(list(zip(indices, found.ends.values(), strict=True))):
            subscript = index.op == "sym" and any(
                index.name in arg.free
                for part in body.walk()
                if part.op in ("member", "entry")
                for arg in part.args[part.op == "entry" :]
            )
            if (
                ends[1] is ANY
                and not subscript
                and node.op == "sum"
                and (
                    index.op != "sym"
                    or index.name not in INDEX_LETTERS
                    or body.has("P")
                    or any(
                        part.op == "call" and stem(part.name) in DENSITY_LETTERS and index in arguments(part)
                        for part in body.walk()
                    )
                )
            ):
                body = make(
                    "over",
                    product([*(make("indicator", condition) for condition in conditions), body]),
                    index,
                    name="sum",
                )
            else:
                body = make(
                    node.op,
                    body,
                    index,
                    *(self.binding(indices, end) for end in ends),
                    *([conjunction(conditions)] if conditions else []),
                )
            conditions = []
        return product([body, *outside])

    def added(self, node: Node) -> Node:
        """A sum sign reaches over the later terms that use its index."""
        written = list(node.args)
        terms: list[Node] = []
        while written:
            term = written.pop(0)
            reach = max(
                (
                    at
                    for at, later in enumerate(written, 1)
                    if _loose_indices(later) & _open_indices(term) - self.bound - self.outer
                ),
                default=0,
            )
            terms.append(self(_extend(term, written[:reach]) if reach else term))
            del written[:reach]
        terms = dots.collapse(terms, "sum")
        return terms[0] if len(terms) == 1 else make("add", *terms)

    def multiplied(self, node: Node) -> Node:
        if any(part.op == "dots" for factor in node.args for part in (factor, *factor.args * (factor.op == "mul"))):
            flat = [part for factor in node.args for part in (factor.args if factor.op == "mul" else (factor,))]
            return product(dots.collapse(dots.grouped([self(factor) for factor in flat]), "prod"))
        factors = [self(factor) for factor in node.args]
        if factors[:2] == [TWO, sym(r"\pi")] and (r"\pi" in self.scope.usage.indexed or r"\pi" in self.scope.stale):
            factors[1] = Node("const", name="pi")  # 2 pi, among mixing weights pi_k
        return factors[0] if len(factors) == 1 else make(node.op, *factors)

    # Calculus

    def likely_variable(self, body: Node) -> Node:
        active = self.scope.active
        if active and active.free <= body.free:
            return active
        for letter in _PARAMETERS:
            for name in sorted(body.free):
                if stem(name) == letter and sym(name) in body.walk():
                    return sym(name)
        if len(body.free) == 1:
            return sym(min(body.free))
        raise ReadError("it is not clear which variable is meant")

    def parameters(self, call: Node) -> Sequence[Node]:
        definition = self.scope.definitions.find(call)
        if definition and len(definition.name.args) == len(call.args):
            return definition.name.args
        return [arg if arg.op in ("sym", "given") else sym(f"#{at}") for at, arg in enumerate(call.args)]

    def derivative_at(self, body: Node, variable: Node, point: Node, order: int) -> Node:
        self.scope.active = variable if "#" not in variable.name else self.scope.active
        for _ in range(order):
            body = make("diff", body, variable)
        return body if point == variable else make("at", body, variable, point)

    def slope(self, call: Node, order: int) -> Node:
        """f'(a) or the gradient of f at a: the derivative in the first argument."""
        if call.op != "call":
            raise ReadError("this prime is not understood")
        variable = self.parameters(call)[0]
        if variable.op != "sym" and variable != call.args[0]:
            variable = sym("#")
        return self.derivative_at(call.with_args(variable, *call.args[1:]), variable, call.args[0], order)

    def derivative(self, node: Node) -> Node:
        body = self(node.args[0])
        variables = [sym(written.name) if written.op == "sym" else self(written) for written in node.args[1:]]
        return self.differentiate(body, variables)

    def differentiate(self, body: Node, variables: Sequence[Node]) -> Node:
        variables = [_in_the_weight_of(body, variable) for variable in variables]
        points: dict[Node, Node] = {}
        for variable in (v.args[0] if v.op == "transpose" or is_square(v) else v for v in variables):
            if variable.op == "sym" and variable.name not in body.free:
                # dJ(w_0)/dw is the derivative at w_0
                if body.op == "call" and variable in (parameters := self.parameters(body)):
                    points[variable] = body.args[parameters.index(variable)]
                elif hats := [name for name in body.free if estimated(name) == variable.name]:
                    points[variable] = sym(hats[0])
        if body.op == "call":
            body = body.map(lambda arg: next((v for v, point in points.items() if point == arg), arg))
        body = replace(body, {point: variable for variable, point in points.items() if point.op == "sym"})
        for variable in reversed(variables):
            if variable.op == "transpose":
                body = make("diff", body, variable.args[0], name="row")
            else:
                body = make("diff", body, variable)
            self.scope.active = variable
        for variable, point in points.items():
            body = make("at", body, variable, point)
        return body

    def gradient(self, node: Node) -> Node:
        written, subscript, power = node.args
        body = self(written)
        order = 2 if power == TWO else 1
        if subscript.op == "mul" and len(set(subscript.args)) == 1:
            subscript, order = subscript.args[0], len(subscript.args)
        if subscript.op != "nothing":
            variables = [self(part) for part in (subscript.args if subscript.op == "tuple" else (subscript,))]
        elif body.op == "call" and len(body.args) - (body.args[-1].op == "given") == 1:
            return _as_gradient(self.slope(body, order), power)
        elif body.op == "call":
            pairs = [(p, arg) for p, arg in zip(self.parameters(body), body.args, strict=True) if arg.op != "given"]
            result = self.partials(
                body.with_args(*(p for p, _ in pairs), *body.args[len(pairs) :]), [p for p, _ in pairs], order
            )
            return substitute(result, dict(pairs))
        else:
            definition = self.scope.definitions.find(body)
            variables = [self.likely_variable(definition.body if definition else body)]
        if len(variables) > 1:
            return self.partials(body, variables, order)
        return _as_gradient(self.differentiate(body, variables * order), power)

    def partials(self, body: Node, variables: Sequence[Node], order: int) -> Node:
        columns = [[v] for v in variables] if order == 2 else [[]]
        return make("matrix", *(make("row", *(self.differentiate(body, [*v, u]) for v in columns)) for u in variables))

    def integral(self, node: Node) -> Node:
        written, variable, low, high = node.args
        variable = variable if variable.op == "sym" else self(variable)
        body = self.binding([variable], written) if variable.name in ("e", r"\pi") else self(written)
        self.scope.active = variable
        if high.op == "nothing":
            if low.op == "rel" or low.has("num") and low.op != "sup":
                raise ReadError("the region of this integral is not understood")
            return make(
                "over",
                body,
                variable,
                name="integral" if low.op != "nothing" or body.has("call", "density") else "antiderivative",
            )
        return make("integral", body, variable, self(low.args[1] if low.op == "rel" else low), self(high))

    def evaluated(self, written: Node, low: Node, high: Node | None) -> Node:
        """F(x) at x = a, or between two limits."""
        body = self(written)
        if high is None:
            for part in low.args if low.op == "tuple" else (low,):
                variable, point = part.args if part.op == "rel" else (self.likely_variable(body), part)
                body = make("at", body, variable if variable.op == "sym" else self(variable), self(point))
            return body
        ends = [self(end.args[1] if end.op == "rel" else end) for end in (high, low)]
        variable = low.args[0] if low.op == "rel" else self.likely_variable(body)
        return minus(*(make("limit", body, variable, end, name=side) for end, side in zip(ends, "-+", strict=True)))

    def limit(self, node: Node) -> Node:
        body, where = node.args
        if where.op != "rel" or where.name != "to" or where.args[0].op != "sym":
            raise ReadError("this limit does not say what tends to what")
        variable, point = where.args
        one_sided = point.op == "sup" and point.args[1].name in ("+", "-")
        return make(
            "limit",
            self(body),
            variable,
            self(point.args[0] if one_sided else point),
            name=point.args[1].name if one_sided else "",
        )

    def optimum(self, node: Node) -> Node:
        written, subscript = node.args
        parts = subscript.args if subscript.op == "tuple" else () if subscript.op == "nothing" else (subscript,)
        variables = [_variable_in(part) for part in parts]
        if (
            any(
                part.name == "in"
                and part.args[1].op == "set"
                or part.op == "and"
                and part.args[0].args[1].name in INDEX_LETTERS - {"t"}
                for part in parts
            )
            or variables
            and variables[0].name in "ijkclmny"
            and any(
                part.op in ("sub", "sup")
                and bare(part.args[1]) == variables[0]
                and (part.op == "sub" or part.args[1].op == "paren")
                for part in written.walk()
            )
        ):
            ranged = self.big(make("prod", written, subscript, make("nothing")))
            return (
                function(node.op, *ranged.args)
                if ranged.op == "mul"
                else function(node.op, make("stack", *ranged.args[:4]))
            )
        body = self(written)
        resolved = [v if v.op == "sym" else self(v) for v in variables] or [self.likely_variable(body)]
        resolved = [v.args[0] if is_square(v) and node.op in ("max", "min") else v for v in resolved]
        self.scope.active = resolved[0]
        return make(node.op, body, *resolved)

    # Brackets

    def bracket(self, node: Node) -> Node:
        inner = self(node.args[0])
        if inner.op in _CONDITIONS and node.name != "(":
            return make("indicator", inner)
        return Node(inner.op, inner.args, inner.name, node.span) if node.name != "{" else inner

    def listed(self, node: Node) -> Node:
        if node.args[-1].op == "given" and node.args[-1].name == ";":
            return make("matrix", *(make("row", self(item)) for item in arguments(node)))
        if node.args[-1].op == "given":
            return make("matrix", make("row", *map(self, arguments(node))))
        if all(item.op == "tuple" for item in node.args) and node.name == "[]":
            return make("matrix", *(make("row", *map(self, item.args)) for item in node.args))
        return Node("tuple", tuple(self.items(node.args)), node.name)

    def related(self, node: Node) -> Node:
        if node.name == "in":
            return membership(self(node.args[0]), node.args[1], self)
        if node.name in ("to", "~"):
            raise ReadError("this arrow or tilde is not understood here")
        return node.map(self)


def membership(element: Node, members: Node, resolver: Callable[[Node], Node]) -> Node:
    """`element in members` as a condition, for a listed set or an interval."""
    if members.op == "set" and not members.has("dots", "given") or members.op == "paren" and members.name == r"\{":
        return make("or", *(relation(element, "=", resolver(value)) for value in members.args))
    if members.op == "tuple" and len(members.args) == 2 and members.name:
        low, high = map(resolver, members.args)
        opening, closing = ("<=" if bracket in "[]" else "<" for bracket in members.name)
        return make("and", relation(low, opening, element), relation(element, closing, high))
    raise ReadError("this set is not understood")


def _as_gradient(node: Node, power: Node) -> Node:
    """Mark a derivative that was written with a nabla: its layout is less open."""
    if node.op == "at":
        node = node.with_args(_as_gradient(node.args[0], make("nothing")), *node.args[1:])
    elif node.op == "diff" and not node.name:
        node = Node("diff", node.args, "nabla", node.span)
    return make("transpose", node) if is_transpose_mark(power) else node


def _in_the_weight_of(body: Node, variable: Node) -> Node:
    """A derivative in a light theta of something written with a bold one is in that one, and the reverse."""
    twins = [name for name in body.free if light(name) == light(variable.name)]
    same_kind = [name for name in twins if any(node.name == name and node.op == variable.op for node in body.walk())]
    return (
        Node(variable.op, variable.args, same_kind[0], variable.span)
        if same_kind and variable.name not in twins
        else variable
    )


def _variable_in(part: Node) -> Node:
    """The variable in `w`, `w in R^d` or `0 < p < 1` below a max or min."""
    if part.op == "and" and len(part.args) == 2:
        part = part.args[1]
    if part.op == "rel" and (
        part.name == "in" or literal(part.args[1]) is not None or part.args[0].name in INDEX_LETTERS
    ):
        part = part.args[0]
    if part.op not in ("sym", "sub", "sup"):
        raise ReadError("an optimum under a constraint is not understood")
    return part


def _last_sum(term: Node) -> Node | None:
    if term.op in ("neg", "mul", "dot"):
        return _last_sum(term.args[-1])
    return term if term.op == "sum" else None


def _open_indices(term: Node) -> set[str]:
    """The indices of the sum signs that are still open at the end of a term."""
    found = _last_sum(term)
    return _indices_of(found) | _open_indices(found.args[0]) if found else set()


def _indices_of(written: Node) -> set[str]:
    return {index.name for index in read_range(*written.args[1:]).ends if index.op == "sym"}


def _loose_indices(node: Node) -> set[str]:
    """The letters in a written term that no sum in it binds."""
    names = {name for arg in node.args for name in _loose_indices(arg)} | ({node.name} if node.op == "sym" else set())
    return (
        names - (_indices_of(node) or set("ijk"))
        if node.op in ("sum", "prod")
        else names - _loose_indices(node.args[1])
        if node.op in (*OPTIMA, "integral")
        else names
    )


def _extend(term: Node, later: Sequence[Node]) -> Node:
    if term.op != "sum":
        return term.with_args(*term.args[:-1], _extend(term.args[-1], later))
    body = term.args[0]
    return term.with_args(Node("add", (body, *later), span=body.span), *term.args[1:])


def _deviation(x: Node) -> Node:
    return function("sqrt", make("Var", x))


_DERIVED: dict[str, Callable[..., Node]] = {
    "inverse": lambda x: make("pow", x, num(-1)),
    "transpose": lambda x: make("transpose", x),
    "SD": _deviation,
    "Corr": lambda x, y: make("div", make("Cov", x, y), make("mul", _deviation(x), _deviation(y))),
}


def _function_power(resolver: Resolver, node: Node) -> Node:
    call, power = map(resolver, node.args)
    if power == num(-1) and "arc" + call.name in FUNCTIONS:
        return function("arc" + call.name, *call.args)
    return make("pow", call, power)


def _root(resolver: Resolver, node: Node) -> Node:
    radicand, *degree = map(resolver, node.args)
    return make("pow", radicand, make("div", ONE, *degree)) if degree else function("sqrt", radicand)


def _unclear(resolver: Resolver, node: Node) -> Node:
    raise ReadError(f"{node.span.text if node.span else node.name} is not understood here")


_RULES: dict[str, Callable[[Resolver, Node], Node]] = {
    "sym": Resolver.symbol,
    "sub": Resolver.subscripted,
    "sup": Resolver.raised,
    "prime": Resolver.primed,
    "apply": Resolver.applied,
    "fn": Resolver.named,
    "angle": Resolver.angle,
    "overline": Resolver.overline,
    "sum": Resolver.big,
    "prod": Resolver.big,
    "add": Resolver.added,
    "mul": Resolver.multiplied,
    "dot": Resolver.multiplied,
    "diff": Resolver.derivative,
    "grad": Resolver.gradient,
    "integral": Resolver.integral,
    "lim": Resolver.limit,
    **dict.fromkeys(OPTIMA, Resolver.optimum),
    "paren": Resolver.bracket,
    "tuple": Resolver.listed,
    "rel": Resolver.related,
    "matrix": lambda resolver, node: make("matrix", *dots.matrix([row.map(resolver) for row in node.args])),
    "call-fn": lambda resolver, node: (
        make("mul", *map(resolver, factors))
        if (factors := resolver.split_product(node))
        else function(node.name, *map(resolver, node.args))
    ),
    "percent": lambda resolver, node: make("div", resolver(node.args[0]), num(100), name="%"),
    "fn-power": _function_power,
    "root": _root,
    "label": _unclear,
    "bar": _unclear,
    "set": _unclear,
}
