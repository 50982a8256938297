"""The shapes of names. An x_i may be an entry of x, a row of X, one of a family, or a symbol of its own."""

import re
from collections.abc import Sequence
from functools import partial

from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, SCALAR, Shape
from derive.reading.names import bold, bold_and_light, estimated, is_bold, light, readable, stem
from derive.reading.shapes.arrays import Typed
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError, is_column
from derive.reading.shapes.inference import SHAPES, Guess, Inference
from derive.reading.shapes.kinds import key, kind_of, label_of
from derive.reading.tree import ONE, TRUE, ZERO, Node, arguments, fresh, function, literal, make, num, relation, sym
from derive.reading.usage import ALWAYS_INDICES

IDLE_PARAMETERS = "the parameters after a semicolon are left out where they do not matter"
_LISTED_VARIABLES = re.compile(r"(?:[fpP]|\\pi)_\{(.*)\}")  # f_{X | Y}
_TABULATED = {1: ("phi", "psi"), 2: ("k", "K")}  # by arity, the functions whose values at the data make a matrix
_WEIGHT_LETTERS = ("W", "D", "Lambda")  # matrices that are often diagonal
_DESIGN_LETTERS = ("X", "Phi", "Z")  # matrices with one row for each example


def symbol(inference: Inference, node: Node) -> Typed:
    if node.name in inference.bound:
        return node, inference.bound[node.name]
    shape = inference.shape_of(node, inference.scope.about(node.name).shape)
    if not is_column(shape) or (entries := inference.scope.about(light(node.name))).member_shape not in (None, SCALAR):
        return node, shape
    if entries.length:
        shape[0].join(inference.dim(entries.length))
    if not (inference.chance and entries.indices):
        return node, shape
    index = sym("i'")  # the laws are stated for the entries, so write the vector as a stack of them
    with inference.binding(index, shape[0]):
        each, _ = _family(inference, Node("member", (index,), light(node.name)), SCALAR)
    return make("stack", each, index, ONE, inference.size(shape[0])), shape


def _index(inference: Inference, node: Node, dim: Dim) -> Node:
    typed = inference.number(node)
    if typed.op == "sym" and not _is_size(inference, typed.name):
        inference.ranges.setdefault(typed.name, Dim()).join(dim)
    elif typed.op == "sym" and not dim.root.size and not dim.root.parts:
        dim.root.size = typed  # x_n is the last one
        inference.sizes.add(typed.name)
    elif picked := [part for part in typed.walk() if part.op in ("member", "entry")]:
        if picked[0] is typed:
            inference.labels.setdefault(typed.name or typed.args[0].name, dim).join(dim)
    else:
        for name in inference.unbound(typed) & ALWAYS_INDICES:
            inference.ranges.setdefault(name, Dim())
        inference.sizes |= inference.unbound(typed) - ALWAYS_INDICES
    return typed


def _is_size(inference: Inference, name: str) -> bool:
    if name in inference.bound or name in ALWAYS_INDICES:
        return False
    usage = inference.scope.usage
    is_count = name in usage.counts or name in ("n", "N") and bool(inference.scope.about(name).bounds)
    return name in inference.sizes or (is_count and name not in usage.indices)


def member(inference: Inference, node: Node) -> Typed:
    vector, matrix = inference.evidence.owner(node.name, "vector"), inference.evidence.owner(node.name, "matrix")
    if _is_total_concentration(inference, node):
        inference.taken[f"{readable(label_of(node))} is the sum of the {readable(node.name)}_k"] = None
        return inference(make("sum", node.with_args(sym("k'")), sym("k'"), ONE, ANY))
    if node.free == {node.name} and _is_own_name(inference, node, vector, matrix) or _is_in_its_law(inference, node):
        return symbol(inference, Node("sym", (), label_of(node), node.span))
    if len(node.args) > 2:
        return _family(inference, node, None)
    if len(node.args) == 2:
        return entry(inference, make("entry", sym(matrix), *node.args)) if matrix else _twice_indexed(inference, node)
    declared = inference.scope.about(node.name).member_shape
    ways = _member_readings(inference, node, vector, matrix)
    way = inference.guess(key(node), ways) if declared is None or len(ways) > 1 else ways[0]
    if way in SHAPES:
        return _family(inference, node, declared or SHAPES[way])
    if way == "basis":
        inference.taken[f"{readable(node.name)}_i is the i-th standard basis vector"] = None
        return entry(inference, make("entry", make("eye", ANY, ANY), *node.args))
    if way == "diagonal" and matrix:
        inference.structure[matrix] = frozenset({"diagonal"})
        inference.taken[f"{readable(matrix)} is the diagonal matrix of the {readable(node.name)}_i"] = None
        inference.square(inference(sym(matrix))[1], "a diagonal")
        return entry(inference, make("entry", sym(matrix), *node.args, *node.args))
    owner = sym((vector if way == "entry" else matrix) or "")
    picked = make("entry", make("transpose", owner) if way == "column" else owner, *node.args)
    return inference(make("transpose", picked) if way == "row as written" else picked)


def _is_total_concentration(inference: Inference, node: Node) -> bool:
    """Whether it is the undeclared α_0 of a Γ(α_0) that stands with the α_k, as in a Dirichlet density."""
    evidence = inference.evidence
    if node not in evidence.under_gamma or node.args != (ZERO,) or inference.scope.is_declared(label_of(node)):
        return False
    indices = {each.args[0] for each in evidence.members.get(node.name, ())} - evidence.from_zero
    return node.name in evidence.by_class or any(index.name in (*ALWAYS_INDICES, "k") for index in indices)


def _is_in_its_law(inference: Inference, node: Node) -> bool:
    """Whether it is the μ_n of μ ~ N(μ_n, v), which is a parameter and no member of μ."""
    facts = inference.scope.about(node.name)
    return bool(facts.law and not facts.indices and node in facts.law.walk() and node.free.isdisjoint(inference.bound))


def _is_own_name(inference: Inference, node: Node, vector: str | None, matrix: str | None) -> bool:
    """Whether x_1 is a symbol of its own, and not the first of the x_i."""
    scope, evidence, name = inference.scope, inference.evidence, node.name
    facts, zeroth = scope.about(name), literal(node.args[0]) == 0
    if zeroth and any(each.args[0] in evidence.from_zero for each in evidence.members.get(name, ())):
        return False
    if name in evidence.families and not (vector and zeroth):
        own = scope.facts.get(label_of(node))
        return own is not None and own.shape not in (None, facts.member_shape or SCALAR)
    if scope.is_declared(label_of(node)) or (zeroth and not facts.indices):
        return True
    if facts.length or facts.member_shape or facts.indices or (name in scope.usage.indexed and scope.is_declared(name)):
        return False
    has_owner = vector or (matrix and len(node.args) == 2)
    return not has_owner or is_bold(name) or key(node) in evidence.certain


def _twice_indexed(inference: Inference, node: Node) -> Typed:
    """Type x_ij where there is no matrix X: as an entry of the vector x_i, or as one of a family."""
    name, evidence = node.name, inference.evidence
    declared = inference.scope.about(name).member_shape
    one, seen_with_one = node.with_args(node.args[0]), 1 in evidence.families.get(name, ())
    if declared not in (None, SCALAR) or (seen_with_one and evidence.kinds(one)[0] == "vector"):
        return entry(inference, make("entry", one, node.args[1]))
    if bold(name) in evidence.families and not is_bold(name):
        return entry(inference, make("entry", Node("member", one.args, bold(name)), node.args[1]))
    return _family(inference, node, SCALAR if seen_with_one else declared)


def _member_readings(inference: Inference, node: Node, vector: str | None, matrix: str | None) -> list[Guess]:
    """The readings of x_i, the likeliest first: a part of `vector` or `matrix`, or a kind of its own."""
    name, evidence = node.name, inference.evidence
    facts = inference.scope.about(name)
    kinds = (kind_of(facts.member_shape),) if facts.member_shape else evidence.kinds(node)
    if inference.chance and facts.indices:
        return list(kinds)  # the members have laws of their own
    if "orthonormal members" in facts.traits and matrix and inference.scope.definitions.has_value(matrix):
        return list(kinds)  # the matrix is made of them, and not they of it
    ways: list[Guess] = []
    for kind in kinds:
        if kind == "scalar" and vector and not inference.is_number(vector):
            ways.append("entry")
        elif kind == "matrix" and facts.member_shape or stem(name) == "Sigma":
            pass  # a declared matrix is no slice of another, nor is the covariance of a class
        elif matrix and (kind == "vector" or light(matrix) == light(name)) and "row" not in ways:
            ways += _slices(inference, node, matrix)
        elif kind == "scalar" and matrix and _is_diagonal(inference, node, matrix):
            ways.append("diagonal")
        if kind == "vector" and stem(name) == "e" and _is_basis_vector(inference, node):
            ways.insert(0, "basis")
        ways.append(kind)
    if "entry" in ways and key(node) not in evidence.certain and not is_bold(name):
        ways.insert(0, ways.pop(ways.index("entry")))
    return ways


def _is_diagonal(inference: Inference, node: Node, matrix: str) -> bool:
    """Whether a matrix of which nothing is said holds the numbers w_i on its diagonal."""
    if stem(matrix) not in _WEIGHT_LETTERS or inference.scope.is_declared(matrix) or node.free == {node.name}:
        return False
    if inference.scope.definitions.has_value(matrix):
        return False
    is_alone = inference.evidence.families.get(node.name) == {1} and matrix not in inference.evidence.families
    return is_alone and inference.choose(True, "", f"{readable(matrix)} is not diagonal")


def _is_basis_vector(inference: Inference, node: Node) -> bool:
    scope, shown = inference.scope, readable(node.name)
    is_usual = "basis vectors" in scope.usage.topics and not inference.chance
    return not scope.definitions.find(node) and inference.choose(
        is_usual, f"{shown}_i is a standard basis vector", f"{shown}_i is any vector"
    )


def _slices(inference: Inference, node: Node, matrix: str) -> list[Guess]:
    scope, part, whole = inference.scope, readable(node.name), readable(matrix)
    usual = stem(matrix) not in (*_DESIGN_LETTERS, stem(node.name))
    if inference.choose(usual, f"{part}_i is a column of {whole}", f"{part}_i is a row of {whole}"):
        return ["column", "row"]
    if scope.about(node.name).member_shape or scope.definitions.find(node):
        return ["row", "column"]
    return ["row", "row as written", "column"]


def _family(inference: Inference, node: Node, shape: Shape | None) -> Typed:
    dims = inference.shape_of(node, shape)
    lengths = inference.lengths.setdefault(node.name, [])
    if not lengths and (length := inference.scope.about(node.name).length):
        lengths.append(inference.dim(length))
    lengths += [Dim() for _ in node.args[len(lengths) :]]
    return node.with_args(*(_index(inference, *pair) for pair in zip(node.args, lengths, strict=False))), dims


def entry(inference: Inference, node: Node) -> Typed:
    (whole, shape), indices = inference(node.args[0]), node.args[1:]
    dims = [dim for dim in shape if dim is not UNIT]
    if len(indices) > len(dims):
        if node.name:
            return member(inference, Node("member", indices, node.name))  # x_i is not part of the x that was defined
        raise ShapeError("this has more indices than dimensions", certain=False)
    if shape[0] is UNIT:
        whole = make("transpose", whole)
    typed = make("entry", whole, *(_place(inference, *pair) for pair in zip(indices, dims, strict=False)))
    return typed, NUMBER if len(indices) == len(dims) else (shape[1], UNIT)


def _place(inference: Inference, index: Node, dim: Dim) -> Node:
    """Type an index of an array. Whether it counts from 0 is settled only when the whole step has been typed."""
    typed = _index(inference, index, dim)
    inference.picked.append((dim, index))
    return make("place", typed, inference.size(dim)) if inference.evidence.from_zero else typed


def _part_of_whole(inference: Inference, node: Node) -> Node | None:
    """Read a call as an entry, if it is one: f_i(x) of f(x), φ(x_i) of Φ, k(x_i, x_j) of K, or δ(i, j) of I."""
    evidence, last = inference.evidence, node.args[-1]
    name = node.name.removesuffix(r"_{\cdot}")
    if name == r"\delta" and len(node.args) == 2 and {arg.name for arg in node.args} & ALWAYS_INDICES:
        return make("entry", make("eye", ANY, ANY), *node.args) if last.op == "sym" else None
    if name != node.name and last.op == "given" and not last.name:
        arrays = (twin for twin in bold_and_light(name) if is_bold(twin) or twin + "()" in evidence.likely)
        whole = next((twin for twin in arrays if twin + "()" in evidence.keys), None)
        return make("entry", Node("call", node.args[:-1], whole), *last.args) if whole and node.args[1:] else None
    if stem(name) not in _TABULATED.get(len(node.args), ()):
        return None
    if any(
        arg.op != "member" or [index.op for index in arg.args] != ["sym"] or arg.name != last.name for arg in node.args
    ):
        return None
    matrix = evidence.owner(name, "matrix")
    return make("entry", sym(matrix), *(arg.args[0] for arg in node.args)) if matrix in evidence.keys else None


def call(inference: Inference, node: Node) -> Typed:
    facts = inference.scope.about(node.name)
    if part := _part_of_whole(inference, node):
        return entry(inference, part)
    if node in inference.evidence.of_members and inference.evidence.splits_a_run(node.name):
        return _by_position(inference, node)
    if "function" not in facts.traits and (density := _density(inference, node)):
        inference.shapes[density.name + "()"] = NUMBER
        return density, NUMBER
    if (
        len(node.args) == 2
        and all(arg.op == "sym" for arg in node.args)
        and any(arg.name in ALWAYS_INDICES | inference.ranges.keys() for arg in node.args)
        and (node.name in inference.evidence.keys or inference.evidence.owner(node.name, "matrix") == node.name)
    ):
        return entry(inference, make("entry", sym(node.name), *node.args))  # A(i, j), beside A itself
    parts = [inference(arg.args[1] if arg.op == "rel" and arg.name == "=" else arg) for arg in arguments(node)]
    if len(parts) == 1 and not facts.shape and _acts_on_entries(inference, node, parts[0][1]):
        index = fresh("i'", node.free.union(inference.bound))
        return inference(make("stack", node.with_args(make("entry", node.args[0], index)), index, ONE, ANY))
    args = [typed for typed, _ in parts]
    if stem(node.name) in ("H", "I") and node.args[-1].op == "given":  # H(X | Y) is not H(X, Y): say where the bar is
        args += [num(len(node.args)), num(len(node.args[-1].name))]
    scalar = stem(node.name) in DENSITY_LETTERS and not facts.shape or facts.traits & {"convex", "concave"}
    declared = facts.shape if "function" in facts.traits else None
    if len(facts.choices) == 2 and not declared:
        return _two_valued(inference, node.with_args(*args), facts.choices), inference.shape_of(node, SCALAR)
    return node.with_args(*args), inference.shape_of(node, SCALAR if scalar else declared)


def _by_position(inference: Inference, density: Node) -> Typed:
    """Type p(x_t | x_{t-1}) as some function of t and t - 1, so that p(x_1 | x_0) is one of its values.

    A table would take x_t and x_1 for different variables. The function also takes x_1, so that it is random if x is.
    """
    parts = arguments(density)
    of = ",".join(
        "|" + ",".join(part.name for part in arg.args) if arg.op == "given" else arg.name for arg in density.args
    )
    args = [arg for part in parts for arg in (part.args if part.op == "member" else (part,))]
    args += dict.fromkeys(part.with_args(*[ONE] * len(part.args)) for part in parts if part.op == "member")
    call = Node("call", tuple(inference(arg)[0] for arg in args), f"{density.name}_{{{of.replace(',|', '|')}}}")
    return call, inference.shape_of(call, SCALAR)


def _two_valued(inference: Inference, call: Node, values: Sequence[Node]) -> Node:
    """A classifier's output. Unknown functions are smooth, so it follows the sign of a fast wave in one."""
    first, second = map(inference.number, values)
    return make("cases", first, relation(function("sin", make("mul", num(50), call)), ">", ZERO), second, TRUE)


def _acts_on_entries(inference: Inference, node: Node, argument: Dims) -> bool:
    """Whether a function is applied to a column entry by entry, as it must be if it is also applied to a number."""
    if argument != NUMBER and not is_column(argument) or stem(node.name) in DENSITY_LETTERS:
        return False
    is_activation = node.name in inference.evidence.activations
    ways: list[Guess] = ["entries", "whole"] if is_activation else ["whole", "entries"]
    if argument != NUMBER and inference.guess(key(node) + "_", ways) == "entries":
        return True
    if inference.takes_numbers.setdefault(node.name, argument == NUMBER) != (argument == NUMBER):
        error = ShapeError(f"{readable(node.name)} is given both a number and a vector", certain=False)
        error.names = frozenset({node.name})
        raise error
    return False


def _density(inference: Inference, node: Node) -> Node | None:
    """Type p(x | y) as a `pdf` of the variables that its arguments or its subscript name; None for any other call."""
    parts = arguments(node)
    listed = _LISTED_VARIABLES.fullmatch(node.name)
    names = re.findall(r"\\?[A-Za-z]+(?:_\w)?", listed[1].replace(r"\mid", "|")) if listed else []
    if len(names) == len(parts) and any(stem(name)[0].isupper() for name in names):
        values = iter(
            make("value", inference(part)[0], name=name.lower()) for name, part in zip(names, parts, strict=True)
        )
        return Node(
            "pdf",
            tuple(arg.map(lambda _: next(values)) if arg.op == "given" else next(values) for arg in node.args),
            "p",
        )
    if stem(node.name) not in DENSITY_LETTERS or not _takes_variables(inference, node):
        return None
    args = [
        arg.map(partial(as_variable, inference)) if arg.op == "given" else as_variable(inference, arg)
        for arg in node.args
    ]
    if (mark := node.args[-1].name).startswith(";") and inference.choose(False, IDLE_PARAMETERS):
        kept = args.pop().args[: int(mark[1:] or 0)]
        args += [make("given", *kept)] if kept else []
    return Node("pdf", tuple(args), node.name)


def _takes_variables(inference: Inference, node: Node) -> bool:
    """Whether the arguments of p are variables. With no joint density in the step, p(i) in a sum over i is a number."""
    first = node.args[0]
    is_counted = first.op == "sym" and inference.counting and first.name in inference.bound
    if is_counted and not inference.evidence.has_joint:
        return False
    kinds = ("sym", "member", "stack", "tuple", "rel")
    return first.op in kinds and all(part.op in (*kinds, "pow") or not part.free for part in arguments(node))


def as_variable(inference: Inference, node: Node) -> Node:
    """Type an argument of a density as a `value` node, named after its variable. It may have the form z = k."""
    variable, value = node.args if node.op == "rel" and node.name == "=" else (node, node)
    base = variable.args[0] if variable.op == "pow" else variable
    is_indexed_once = base.op == "member" and len(inference.evidence.members.get(base.name, ())) == 1
    name = key(base) if base.op == "sym" or is_indexed_once and base.free != {base.name} else repr(base)
    name = label_of(base) if base.op == "member" and base.free == {base.name} else name
    return make("value", inference(value)[0], name=estimated(name).replace("'", "") if node.free else "")
