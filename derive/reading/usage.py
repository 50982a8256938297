"""How a section uses its symbols. Where nothing is declared, this is the evidence for what they are."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from derive.reading.families import FAMILIES
from derive.reading.keywords import PatternTable
from derive.reading.names import is_bold, stem
from derive.reading.tree import OPTIMA, Node, Op, free_outside

INDEX_LETTERS = frozenset("ijklmnt")
ALWAYS_INDICES = frozenset("ijkl")
COUNTERS = frozenset("ijknN")  # too common to tie one formula to another
FROBENIUS = ("F", r"\mathrm{F}", r"\mathrm{Fro}")
DIFFERENTIALS = ("d", r"\mathrm{d}")
RAISED_MEASURE = "measure"  # names the scripts of an E whose superscript is a measure, as in E^Q
_SLICE_END = re.compile(r"\w:([A-Z])")  # the T of x_{1:T}
_VECTOR_LETTERS = frozenset("u v w x y z theta beta".split())
_LAYERS = ("l", "L", r"\ell")
_SUPERSCRIPTS = INDEX_LETTERS | {"c", *_LAYERS}
_TRANSPOSE_MARKS = ("T", r"\top", r"\mathrm{T}", r"\mathbf{T}", r"\mathcal{T}", "tr")
Topic = Literal[
    Literal["matrices", "scalars", "row operations", "basis vectors", "pseudo-inverse", "modular"],
    Literal["svd", "spectral", "thin", "truncated", "qr", "covariance matrices", "kernels", "hessians", "weighted"],
    Literal["natural logarithms", "bits", "summation convention", "numerator layout", "column gradients", "primes"],
    Literal["differentials", "held fixed", "solving", "one root", "all roots", "digamma", "standard normal"],
    Literal["probability", "densities", "unnormalised", "flat prior", "information", "training error"],
    Literal["Markov", "hidden states", "time series", "conditional independence", "independent sample"],
    Literal["parameters in words"],
    Literal["values of states", "energies", "treatments", "lag operator"],
    # These are seen in the formulas, not in the prose.
    Literal["transposes", "squared means", "d after a matrix", "E is a function", "remainders", "several measures"],
    Literal["t before a vector"],
]
_LAW_WORDS = {"gaussian": "normal", **{family.title.lower(): name for name, family in FAMILIES.items()}}
_TOPICS: dict[Topic, str] = {
    "parameters in words": r"\b(mean|variance|precision|deviation|scale|rate|average|expected|shape)s?\b",
    "matrices": r"\bmatri(x|ces)",
    "scalars": r"\b(all|every)\b[\w ]{0,25} (is|are) (real )?(scalars?|numbers)",
    "natural logarithms": r"natural log|log\w* are natural|\bnats\b",
    "summation convention": r"einstein (notation|summation|convention)|summation convention",
    "bits": r"\bbits?\b|base[ -](2|two)",
    "numerator layout": r"numerator[ -]layout|row vector of|gradients? (is|are|as) (a )?rows?",
    "column gradients": r"denominator[ -]layout"
    r"|(gradient|derivative)s? (is|are|as|has|have) (the |a )?(same )?(column|shape)"
    r"|entry .{0,20}of (a|the) derivative",
    "primes": r"primes? .{0,20}transpos",
    "differentials": r"\bdifferentials?\b(?! (equation|entropy|privacy|geometry|calculus))",
    "held fixed": r"semi-gradient|frozen|detach|stop.?grad|local gradient|straight-through|\bE.step|target network"
    r"|(hold|held|keep|kept|treat)\w* (\S+ ){0,3}(fixed|as (a )?constants?)",
    "solving": r"\bsolv|\bsolution|\broots\b|(critical|stationary) points",
    "one root": r"\bfind (one|a|some) ",
    "row operations": r"row[- ](operation|reduc|equivalen)|echelon|gauss(ian|-jordan) elimination",
    "all roots": r"\b(all|every)\b[\w ]{0,25}(roots?|solutions?|points?)|over the reals",
    "flat prior": r"(uniform|flat|constant|(un|non-?)informative|equal) prior|equally (likely|probable)"
    r"|priors? (\S+ ){0,3}(is|are|be) (uniform|flat|constant|equal)",
    "unnormalised": r"un-?normali[sz]ed|not normali[sz]ed|normali[sz](ing|ation) constant|up to a constant",
    "digamma": r"digamma",
    "training error": r"training (error|point|residual)|in-sample|optimism",
    "time series": r"time series|first differenc|random walk|autoregress|unit root|stationar(y|ity)\b(?! point)",
    "standard normal": r"standard (normal|gaussian)|probit",
    "probability": r"\brandom\b|\bevents?\b|\bi\.?i\.?d\b|\bvariance|\bexpectation|\bcdf\b",
    "svd": r"\bsvd\b|singular[ -]value",
    "spectral": r"eigen[ -]?(value )?decompos|spectral (decompos|theorem)|diagonali[sz]|eigenvectors",
    "thin": r"\b(thin|reduced|compact|truncated|economy)\b.{0,10}(svd|singular)",
    "truncated": r"\b(compact|truncated)\b.{0,10}(svd|singular)|low[ -]rank|\btop\b.{0,20}(eigen|singular)",
    "qr": r"\bqr[ -](decompos|factori)",
    "covariance matrices": r"covariance|scatter|precision matri",
    "kernels": r"\bkernel|\bgram\b",
    "hessians": r"hessian",
    "weighted": r"weighted (least|linear|regression)|generali[sz]ed least",
    "pseudo-inverse": r"pseudo[ -]?inverse|moore.{1,3}penrose",
    "basis vectors": r"(standard|canonical|unit|coordinate) (basis|vector)|basis vector",
    "densities": r"\bdensit(y|ies)\b|\bp\.?[dm]\.?f\b|mass function|likelihood|fisher information",
    "information": r"entropy|mutual information|information gain",
    "hidden states": r"hidden (?:markov|states?)|\bhmms?\b",
    "Markov": r"markov|\bhmms?\b|kalman|state[- ]space|\bfiltering\b",
    "conditional independence": r"conditional(ly)? independen|na[iï]ve bayes",
    "independent sample": r"\bi\.? ?i\.? ?d\b|random sample|(?<!not )(?<!linearly )\bindependen(t|ce|tly)\b(?! var)",
    "values of states": r"value function|\bbellman|\bdiscount(ed)? (factor|reward|return)|\bmdps?\b|lyapunov",
    "energies": r"\benerg(y|ies)\b|\berror function|boltzmann",
    "treatments": r"potential outcome|counterfactual|treatment effect",
    "lag operator": r"\b(lag|back-?shift|backward shift) (operator|polynomial)",
    "modular": r"\bmodulo\b|finite field|\bgf\b",
}
_PATTERNS = PatternTable(_TOPICS.values())


def is_transpose_mark(script: Node) -> bool:
    return script.name in _TRANSPOSE_MARKS and script.op in ("sym", "label")


def bare(node: Node) -> Node:
    """The node without any brackets round it."""
    while node.op == "paren":
        node = node.args[0]
    return node


def key_of(node: Node) -> str | None:
    """`x` for a written x, and `x_` for x_i or x^{(i)}."""
    node = bare(node)
    if node.op == "sym":
        return node.name
    if node.op == "sub" or (node.op == "sup" and node.args[1].op == "paren"):
        base = key_of(node.args[0])
        return base and base.rstrip("_") + "_"
    return None


@dataclass
class Usage:
    """What a first pass over a section found. A key is a name, with `_` added for its members: see `key_of`."""

    counts: set[str] = field(default_factory=set)  # letters that index or end a sum, or give a size
    values: set[str] = field(default_factory=set)  # keys that stand with no bracket after them
    variables: set[str] = field(default_factory=set)  # differentiated in, or optimised over
    transposed: set[str] = field(default_factory=set)  # keys
    frobenius: set[str] = field(default_factory=set)  # keys of the terms and factors under a Frobenius norm
    indexed: set[str] = field(default_factory=set)  # names seen with a letter as index
    mentions: Counter[str] = field(default_factory=Counter)  # of each name, with `_` and its subscript if it has one
    leading: Counter[str] = field(default_factory=Counter)  # how often a bold vector stands just before another
    iteration_letters: set[str] = field(default_factory=set)  # the superscripts of bold vectors, as in x^k
    counted: set[str] = field(default_factory=set)  # names whose bare superscript is an index, as in θ^T x^i
    lower: set[str] = field(default_factory=set)  # names whose x_i, with no superscript, stands as a vector does
    raised: Counter[str] = field(default_factory=Counter)  # how often each letter is the superscript of a name
    counters: set[str] = field(default_factory=set)  # the letters in those superscripts
    triples: dict[tuple[str, str, str], None] = field(default_factory=dict)  # U D V^T; for P D P^{-1} the last is ""
    called: set[str] = field(default_factory=set)  # keys seen with several arguments, a condition or a lone name
    applied: Counter[str] = field(default_factory=Counter)  # how often each key stands before a bracketed lone name
    measures: set[str] = field(default_factory=set)  # the subscripts of a P before an event
    functions: set[str] = field(default_factory=set)  # keys that stand with a variable before an equals sign
    arguments: dict[str, Node] = field(default_factory=dict)  # the first letter that each name is applied to
    equated: set[str] = field(default_factory=set)  # names alone before an equals sign, and the keys of integrals
    heads: set[str] = field(default_factory=set)  # names that are a whole side of an equation, with any arguments
    indices: set[str] = field(default_factory=set)  # letters that a sum runs over, or that pick an entry of a bracket
    introduced: set[str] = field(default_factory=set)  # names that stand alone in the prose
    summed: set[str] = field(default_factory=set)  # functions whose subscript is the index of a sum round their call
    lengths: dict[str, Node] = field(default_factory=dict)  # how far a sum ran over a family
    sets: dict[str, Node] = field(default_factory=dict)  # by key, what a sum last let run over each set
    sized: set[str] = field(default_factory=set)  # the keys of the sets whose size, in bars, is a limit or a power
    laws: set[str] = field(default_factory=set)  # the families that the prose names
    averaged: set[str] = field(default_factory=set)  # names within an expectation, variance or covariance
    centres: set[tuple[str, str]] = field(default_factory=set)  # the names in each X - μ within one of those
    topics: set[Topic] = field(default_factory=set)  # topics that the prose mentions
    foreign: bool = False  # the prose is not English, so nothing that it says is understood
    _primed: set[str] = field(default_factory=set)
    _has_primed_form: bool = False

    def scan_prose(self, prose: str) -> None:
        """Record the topics and the laws that some text mentions."""
        prose, topics = prose.lower(), list(_TOPICS)
        self.laws.update(name for word, name in _LAW_WORDS.items() if word in prose)
        for row, pattern in _PATTERNS.candidates(prose):
            if topics[row] not in self.topics and pattern.search(prose):
                self.topics.add(topics[row])

    def scan_tree(self, tree: Node) -> None:
        """Record how a parsed tree uses its symbols."""
        head = None
        for node in tree.walk():
            if not node.args:
                continue
            if node is not head:
                self.values.update(key for arg in _operands(node) if arg.op != "paren" and (key := key_of(arg)))
            head = node.args[0] if node.op == "apply" and key_of(node.args[1]) else None  # the f of f^2(x) is no value
            for part in _in_place_of_a_vector(node):
                self.scan_superscript(part)
            if scan := _SCANS.get(node.op):
                scan(self, node)

    def scan_superscript(self, written: Node) -> None:
        """Record the superscript of x^k as an index, if it can be one."""
        written = bare(written)
        if written.op == "sub" and written.args[0].op == "sym":
            self.lower.add(written.args[0].name)
        key = key_of(written.args[0]) if written.op == "sup" else None
        letter = counter_in(written.args[1]) if key else ""
        if key and letter and key != "e" and (stem(key).islower() or letter in _LAYERS):
            self.counted.add(key.rstrip("_"))
            self.counters.add(letter)

    def _scan_sum(self, node: Node) -> None:
        body, low, high = node.args
        self._scan_set_sizes(high)
        letters = {part.name for limit in (low, high) for part in limit.walk() if part.op == "sym"}
        scripts = [part for part in body.walk() if part.op in ("sub", "sup") and key_of(part)]
        self.counts |= letters & (high.free | {name for part in scripts for name in part.args[1].free})
        self.indices |= (low.args[0] if low.op == "rel" else low).free & self.counts
        if low.op == "rel" and low.name == "in" and (members := key_of(low.args[1])):
            self.sets[members] = low.args[0]
        heads = (part.args[0] for part in body.walk() if part.op == "apply" and part.args[0].op == "sub")
        self.summed.update(head.args[0].name for head in heads if low.args and head.args[1] == low.args[0])
        if low.op == "rel" and low.args[1].name == "1" and high.op == "sym":
            for part in scripts:
                if bare(part.args[1]) == low.args[0]:
                    self.lengths.setdefault((key_of(part) or "")[:-1], high)

    def _scan_set_sizes(self, script: Node) -> None:
        self.sized.update(key_of(bars.args[0]) or "" for bars in script.walk() if bars.name == "abs")

    def _scan_variables(self, node: Node) -> None:
        self.variables.update(arg.name for arg in node.args[1:] if arg.op == "sym")

    def _scan_sup(self, node: Node) -> None:
        base, script = node.args
        self._scan_set_sizes(script)
        self._scan_index(node)
        if base.op in ("sym", "sub", "paren"):
            self.raised[script.name] += 1
        if is_transpose_mark(script):
            self.topics.add("transposes")
            self.transposed.add(key_of(base) or "")
        elif base.name == r"\mathbb{R}":
            self.indices -= script.free
            self.counts.update(part.name for part in script.walk() if part.op == "sym")
        elif script.op != "paren" and _is_bold_vector(base):
            self.iteration_letters |= script.free & INDEX_LETTERS - {"t"}
        elif (base.op, base.name) == ("fn", "E") and base.args[-1].op == "sym":
            self.topics.add("squared means")

    def _scan_sub(self, node: Node) -> None:
        base, script = node.args
        self._scan_index(node)
        if base.op == "paren" and script.op in ("sym", "mul", "tuple"):
            self.indices |= script.free
        elif last := _SLICE_END.match(node.name):
            self.indices.add(last[1])
        elif base.name == "norm" and script.name in FROBENIUS:
            self.frobenius.update(_factors(base))

    def _scan_index(self, scripted: Node) -> None:
        if bare(scripted.args[1]).name in INDEX_LETTERS and (key := key_of(scripted)):
            self.indexed.add(key[:-1])

    def _scan_call(self, node: Node) -> None:
        head, first, *rest = node.args
        if rest or first.op in ("rel", "sym", "sub"):
            self.called.add(key_of(head) or "")
        if head.op == "prime" and head.args[0].name in ("f", "g", "h", "F", "G"):
            self.called.add(head.args[0].name)
        if key_of(head) == "P_" and first.op == "rel":
            self.measures.add(head.name)
        if not rest and first.op in ("sym", "sub"):
            self.applied[key_of(head) or ""] += 1
        if not rest and first.op == "sym" and head.op == "sym":
            self.arguments.setdefault(head.name, first)

    def _scan_function(self, node: Node) -> None:
        if node.args[0].name == RAISED_MEASURE:
            self.topics.add("several measures")
        if node.name in ("E", "Var", "Cov"):
            scripted = (part.args[0].free for part in node.walk() if part.op == "sub")  # not the M, L of σ_ML
            self.averaged |= free_outside(node, "sub").union(*scripted)
            sums = (part.args for part in node.walk() if part.op == "add" and len(part.args) == 2)
            self.centres.update((x.name, m.args[0].name) for x, m in sums if x.op == "sym" and m.op == "neg")

    def _scan_product(self, node: Node) -> None:
        primed = (key_of(arg.args[0]) for arg in node.args[:-1] if arg.op == "prime" and arg.name == "'")
        self._primed.update(key or "" for key in primed)
        self._has_primed_form |= _is_quadratic_in_primes(node.args)
        self.triples |= dict.fromkeys(_triples(node.args))
        self.values.update(_quadratic_form_matrices(node.args))
        if _has_differential(node.args):
            self.topics.add("d after a matrix")
        for first, second in pairwise(node.args):
            if first.op == "sup" and first.args[1].name == "t" and stem(key_of(second) or "") in _VECTOR_LETTERS:
                self.topics.add("t before a vector")
            if _is_bold_vector(first) and _is_bold_vector(second):
                self.leading[(key_of(first) or "").rstrip("_")] += 1

    @property
    def primes_transpose(self) -> bool:
        """Whether a prime means a transpose in this section."""
        if "primes" in self.topics:
            return True
        if "transposes" in self.topics or not self._primed:
            return False
        arrays = any(stem(key)[:1].isupper() or "math" in key or "bold" in key for key in self._primed)
        return arrays or self._has_primed_form or "matrices" in self.topics

    def is_mistyped(self, name: str) -> bool:
        """Whether a symbol occurs just once in a section that has many, which suggests a typing error."""
        return self.mentions[re.sub(r"_\{(.*)\}$", r"_\1", name)] == 1 and len(self.mentions) > 8

    def is_transposed(self, key: str) -> bool:
        return key in self.transposed or (key in self._primed and self.primes_transpose)


_SCANS: dict[Op, Callable[[Usage, Node], None]] = {
    **dict.fromkeys(("sum", "prod"), Usage._scan_sum),
    **dict.fromkeys(("diff", "grad", *OPTIMA), Usage._scan_variables),
    "sup": Usage._scan_sup,
    "sub": Usage._scan_sub,
    "apply": Usage._scan_call,
    "fn": Usage._scan_function,
    "mul": Usage._scan_product,
}


def counter_in(script: Node) -> str:
    """The letter k in a superscript k, k + 1 or k - 1; empty if it is no usual index letter."""
    if script.op == "add" and len(script.args) == 2 and not script.args[1].free:
        script = script.args[0]
    return script.name if script.op == "sym" and script.name in _SUPERSCRIPTS else ""


def _in_place_of_a_vector(node: Node) -> Sequence[Node]:
    """The parts of a node that must be vectors, so that a superscript on them is no power."""
    if node.op == "sup":
        return _vectors_under(node)
    if node.op == "mul":
        pairs = pairwise(node.args)
        after = [right for left, right in pairs if left.op == "sup" and is_transpose_mark(left.args[1])]
        return [term for right in after for term in _terms(right)]
    if node.op == "angle" or node.op == "call-fn" and node.name == "norm":
        return [term for arg in node.args for term in _terms(arg)]
    if node.op == "diff":
        return [variable for variable in node.args[1:] if variable.op == "sup"]
    if node.op == "apply" and (node.args[0].op == "sub" or node.args[2:]):  # a model's inputs, as in h_θ(x^i)
        return [arg for arg in node.args[1:] if arg.op == "sup" and arg.args[1].name == "i"]
    return node.args[0].args[1:] if node.op == "grad" and node.args[0].op == "apply" else ()


def _vectors_under(raised: Node) -> Sequence[Node]:
    base, script = raised.args
    if is_transpose_mark(script):
        return list(_terms(base))
    if counter_in(script) in _LAYERS and (base.op == "sub" or stem(base.name) in ("W", "delta")):
        return (raised,)
    return (base,) if script.free and bare(base).op == "sup" and bare(base).args[0].op == "sub" else ()


def _terms(written: Node) -> Iterator[Node]:
    written = bare(written)
    if written.op in ("add", "neg"):
        yield from (term for arg in written.args for term in _terms(arg))
    else:
        yield written


def _triples(factors: tuple[Node, ...]) -> Iterator[tuple[str, str, str]]:
    for left, middle, right in zip(factors, factors[1:], factors[2:], strict=False):
        if left.op == middle.op == "sym" and right.op == "sup" and right.args[0].op == "sym":
            if is_transpose_mark(right.args[1]):
                yield left.name, middle.name, right.args[0].name
            elif right.args[0] == left and right.args[1].op == "neg":
                yield left.name, middle.name, ""


def _quadratic_form_matrices(factors: tuple[Node, ...]) -> Iterator[str]:
    """The name H in each (x - y)^T H (x - y), which parses as a call but is a product."""
    for left, right in pairwise(factors):
        if left.op == "sup" and right.op == "apply" and right.args[1:] == (bare(left.args[0]),):
            yield right.args[0].name


def _is_quadratic_in_primes(factors: tuple[Node, ...]) -> bool:
    """Whether a product has the form b'Ab, in which the prime can only transpose."""
    first, last = factors[-3:][0], factors[-1]
    return len(factors) > 2 and first.op == "prime" and first.name == "'" and first.args[0] == last


def _has_differential(factors: tuple[Node, ...]) -> bool:
    """Whether a d stands between a transposed or inverted matrix and a capital, where it must be a differential."""
    return any(
        first.op == "sup"
        and (is_transpose_mark(first.args[1]) or first.args[1].op == "neg" and stem(first.args[0].name).isupper())
        and bare(d).name in DIFFERENTIALS
        and stem(last.name).isupper()
        for first, d, last in zip(factors, factors[1:], factors[2:], strict=False)
    )


def _is_bold_vector(written: Node) -> bool:
    name = key_of(written) or ""
    return is_bold(name) and stem(name).islower()


def _factors(written: Node) -> Iterator[str]:
    """The keys of the names that are added and multiplied in a tree, leaving out scripts and denominators."""
    if key := key_of(written):
        yield key
    else:
        for arg in written.args[:1] if written.op in ("sub", "sup", "div") else written.args:
            yield from _factors(arg)


def _operands(node: Node) -> Iterator[Node]:
    """The arguments that a node uses as values, so that they are no functions."""
    if node.op == "neg" and is_transpose_mark(node.args[0]):
        return
    if node.op in ("add", "neg", "mul", "dot", "div", "root"):
        yield from node.args
    elif node.op in ("sum", "prod"):
        yield node.args[2]
    elif node.op == "sup":
        yield node.args[0]
        yield from () if is_transpose_mark(node.args[1]) else node.args[1:]
