"""A name before a bracket: whether it is called, or only multiplies the bracket."""

from collections.abc import Sequence

from derive.reading.definitions import is_square
from derive.reading.facts import Facts, Trait
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.subscripts import are_indices
from derive.reading.meaning.symbols import CONDITIONS, IDENTITY, ONES, indices_in, is_array, name_of
from derive.reading.names import estimated, is_bold, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import TWO, Node, Op, literal, make, num, sym
from derive.reading.usage import counter_in, key_of

POSTFIX_OPS: tuple[Op, ...] = ("sup", "sub", "prime", "bar", "percent")  # in a(b+c)^2 they belong to the bracket

_FUNCTION_LETTERS = frozenset("f g h p q F G H J L P Q R ell phi psi sigma Phi Gamma".split())
_VALUE_TRAITS: frozenset[Trait] = frozenset({"real", "constant", "integer", "random"})


def split_product(context: MeaningContext, node: Node) -> tuple[Node, Node] | None:
    """The two factors of a(b+c)^2 if a is no function; None if the node is no such product."""
    if node.op == "apply":
        head, *items = node.args
        if _is_call(context, head, items, node.name):
            return None
        span = node.span._replace(start=min(head.span.end, node.span.end)) if head.span and node.span else node.span
        if len(items) == 1:
            return head, Node("paren", tuple(items), node.name, span)
        return head, Node("tuple", tuple(items), "()", span)
    is_postfix = node.op in POSTFIX_OPS or (node.op == "call-fn" and node.name.startswith("factorial"))
    factors = split_product(context, node.args[0]) if is_postfix else None
    if not factors:
        return None
    head, base = factors
    span = node.span._replace(start=base.span.start) if base.span and node.span else node.span
    return head, Node(node.op, (base, *node.args[1:]), node.name, span)


def _letter(head: Node) -> str:
    return head.name if head.op == "sym" else _letter(head.args[0])


def is_power(head: Node) -> bool:
    """Whether a head has a power, as in f^2(x) or f^{-1}(x)."""
    return head.op == "sup" and literal(head.args[1]) is not None


def has_a_letter_above(head: Node) -> bool:
    """Whether a head has a superscript that may be a power or an index, as in F^n(x) and V^{k+1}(s)."""
    return head.op == "sup" and head.args[1].op not in ("paren", "label", "neg") and bool(head.args[1].free)


def _is_raised_function(context: MeaningContext, head: Node) -> bool:
    scope, letter, key = context.scope, _letter(head), key_of(head.args[0])
    is_value = key in scope.usage.values or _is_value(scope.about(letter))
    is_usual = (
        _is_known_function(scope, letter, letter)
        or not is_value
        and (key in scope.usage.called or stem(letter) in (*_FUNCTION_LETTERS, "V"))
    )
    return context.choose(is_usual, f"{readable(letter)} is a function", f"{readable(letter)}(...) is a product")


def _has_term(written: Node, term: Node) -> bool:
    return term in written.args or make("neg", term) in written.args


def _has_identity(written: Node) -> bool:
    """Whether a bracket has the form I - KH, which makes the capital before it a matrix."""
    return written.op == "add" and any(term.name in IDENTITY for term in written.args)


def _is_call(context: MeaningContext, head: Node, items: Sequence[Node], bracket: str) -> bool:
    """Whether `head` is applied to the items in the bracket after it, as opposed to multiplying them."""
    scope, letter = context.scope, _letter(head)
    name, usage = name_of(head) or letter, scope.usage
    if items[0].op in CONDITIONS or items[-1].op == "given":
        return True
    if _is_always_a_factor(scope, head, items):
        return False
    if has_a_letter_above(head) and len(items) == 1:
        return _is_raised_function(context, head)
    if is_power(head):
        return is_variance(context, head, items, bracket) or _is_power_of_function(scope, head, items)
    if head.op == "prime" and usage.primes_transpose and not scope.definitions.function(letter):
        return False
    if head.op == "sub" and len(items) == 1 and items[0].op == "add" and _has_term(items[0], head):
        return context.choose(False, f"{readable(name)} is called")  # s_j (1 - s_j), with the arguments left off
    if _is_known_function(scope, name, letter):
        may_be_value = name in usage.values and items[0].op == "add" and len(items) == 1
        return not may_be_value or context.choose(
            name not in items[0].free, f"{readable(name)} is called", f"{readable(name)}(...) is a product"
        )
    if len(items) == 1:
        return _takes_one_argument(context, head, items[0], bracket)
    is_entry = are_indices(items) or len(items) == 2 and any(item.name == ":" for item in items)
    return is_entry or not (is_array(head, scope) and scope.is_declared(name))


def _is_always_a_factor(scope: Scope, head: Node, items: Sequence[Node]) -> bool:
    """Whether a head is e^x, the I_n of I_n(a + b), the X of X(X'X)^{-1}, or the x^{-a} of x^{-a}(1 - x)."""
    letter, usage = _letter(head), scope.usage
    name, script = name_of(head) or letter, head.args[-1] if head.args else head
    if list(items) == [head]:
        return True
    if head.op == "sup" and script.op != "label":
        return stem(letter) == "e" or script.op == "neg" and bool(script.free) and not key_of(items[0])
    if letter in IDENTITY and head.op == "sub" and script.name in (*usage.counts, *"nNdp"):
        return True
    return len(items) == 1 and items[0].op == "mul" and name in items[0].free and usage.is_transposed(name)


def is_variance(context: MeaningContext, head: Node, items: Sequence[Node], bracket: str) -> bool:
    """Whether σ²{Y} is a variance, as regression textbooks write it."""
    if bracket != r"\{" or head != make("sup", sym(r"\sigma"), TWO) or len(items) > 1:
        return False
    return context.choose(key_of(items[0]) is not None, "σ²{Y} is the variance of Y", "σ²{...} is a product")


def _is_power_of_function(scope: Scope, head: Node, items: Sequence[Node]) -> bool:
    letter, usage = _letter(head), scope.usage
    if letter == r"\Phi" and head.args[1] == num(-1) and not scope.definitions.has_value(letter):
        return not (scope.about(letter).shape or usage.is_transposed(letter))  # the quantile function
    is_defined = scope.definitions.function(letter) is not None and letter not in usage.values
    is_defined |= "function" in scope.about(letter).traits
    key, item = key_of(head.args[0]), items[0]
    is_lone = len(items) == 1 and (item.op == "sym" or item.op == "sub" and key in usage.called)
    is_usual = key in usage.called or head.args[1].op == "num" and letter not in usage.values
    return is_defined or is_lone and is_usual or letter.startswith(r"\mathrm")


def _takes_one_argument(context: MeaningContext, head: Node, item: Node, bracket: str) -> bool:
    """Whether a name that is not known to be a function is applied to the one item after it."""
    scope, letter = context.scope, _letter(head)
    name, usage = name_of(head) or letter, scope.usage
    is_word = letter.startswith((r"\mathrm", r"\mathcal", r"\Gamma")) and not scope.definitions.has_value(name)
    key, shown = key_of(head) or name, readable(name)
    if is_word and item.op == "add" and key in usage.values and key not in usage.called:
        return context.choose(False, f"{shown} is a function")
    is_linear = head.op == "sub" and bracket == "[" and letter.startswith(r"\mathbb")  # an operator that acts as E does
    if head.op == "prime" or is_word or (key in usage.called and key not in usage.values and not is_linear):
        return True
    if letter == "Y" and item in (num(0), num(1)):
        return True  # a potential outcome
    facts = scope.about(name if scope.is_declared(name) else letter)
    if bracket == "[" and not _is_value(facts) and head.op == "sym" and counter_in(item) and letter.islower():
        is_usual = (item.op == "sym" or name in usage.called) and name not in usage.values
        return context.choose(is_usual, f"{shown}[...] is a sample", f"{shown}[...] is a product")
    if bracket != "(" or name in context.bound or letter in ONES:
        return False
    if _is_value(facts) or scope.definitions.find(sym(name)):
        return _is_lone(scope, item) and _is_value_called(context, head, item)
    return _looks_like_call(context, head, item)


def _is_lone(scope: Scope, item: Node) -> bool:
    """Whether a bracket holds one name, which would need no bracket as a factor."""
    is_primed = item.op == "prime" and item.args[0].op == "sym" and not scope.usage.primes_transpose
    return is_primed or (key_of(item) is not None and item.op != "paren") or is_square(item) or bool(name_of(item))


def _is_value_called(context: MeaningContext, head: Node, item: Node) -> bool:
    """Whether a letter that has a value is also a function: the p of p(x) beside a probability p, or the x of x(t)."""
    scope, name = context.scope, name_of(head) or _letter(head)
    definition = scope.definitions.find(sym(name))
    if definition and estimated(name_of(item)) in definition.body.free:
        return True
    is_habit = scope.usage.applied[key_of(head) or name] > 2 and name not in scope.usage.counts
    is_usual = is_habit or stem(name) in _FUNCTION_LETTERS and not is_array(head, scope)
    return context.choose(is_usual, f"{readable(name)} is a function", f"{readable(name)}(...) is a product")


def _is_known_function(scope: Scope, name: str, letter: str) -> bool:
    defined = any(scope.definitions.table.get(known + "()") for known in (name, letter, letter + r"_{\cdot}"))
    return defined or "function" in scope.about(name).traits


def _is_value(facts: Facts) -> bool:
    return bool(facts.shape or facts.member_shape or facts.bounds or facts.choices or facts.traits & _VALUE_TRAITS)


def _looks_like_call(context: MeaningContext, head: Node, item: Node) -> bool:
    """Guess for an undeclared name: it is called if the bracket holds a lone name, or its letter is usual for that."""
    scope, letter = context.scope, _letter(head)
    name = name_of(head) or letter
    lone = _is_lone(scope, item)
    if lone and key_of(head) in scope.usage.functions:
        return True
    if head.op != "sym" and indices_in(context, head.args[1]):
        if scope.definitions.table.get(letter + "_") or key_of(head) in scope.usage.values:
            return False
        if not lone and stem(name) not in ("f", "g", "h"):
            return False
    if lone and name in scope.usage.counts & scope.usage.values and name in ("n", "N"):
        return context.choose(
            item.op == "sym" and len(item.name) == 1, f"{name} is a function", f"{name}(...) is a product"
        )
    if lone:
        is_value = key_of(head) in scope.usage.values and stem(name) not in _FUNCTION_LETTERS
        return not is_value or context.choose(True, "", f"{readable(name)}(...) is a product")
    usual = stem(name) in _FUNCTION_LETTERS or name in ("O", "o")
    valued = letter in scope.usage.values or (item.op == "add" and name in item.free)  # as in p(1 - p)
    valued |= stem(name)[0].isupper() and (is_bold(name) or _has_identity(item))
    shown = readable(name)
    return context.choose(usual and not valued, f"{shown} is a function", f"{shown}(...) is a product")
