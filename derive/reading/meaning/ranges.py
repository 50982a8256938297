"""What the limits of a sum or product say: which indices it binds, from where to where, and on what condition."""

from dataclasses import dataclass, field

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.tree import INFINITY, ONE, Node, Op, free_in, make, minus, num, relation
from derive.reading.usage import ALWAYS_INDICES

_INDICES: tuple[Op, ...] = ("sym", "prime", "sub", "sup")


@dataclass
class Range:
    """The indices of a sum, with their limits and conditions as parsed. `ANY` is a limit that the text leaves out."""

    ends: dict[Node, list[Node]] = field(default_factory=dict)  # index: [low, high]
    conditions: list[Node] = field(default_factory=list)
    values: tuple[Node, ...] = ()  # where the index runs over a listed set
    second: Node | None = None  # the j of i < j, which this sum may or may not bind


def listed_in(script: Node) -> tuple[Node, ...]:
    """The items of a subscript, which may be missing."""
    if script.op == "nothing":
        return ()
    return script.args if script.op == "tuple" else (script,)


def read_range(low: Node, high: Node) -> Range:
    found = Range()
    parts, high = _with_upper_end(listed_in(low) if low.op != "set" else low.args, high)
    if whole := _as_a_whole(parts, high):
        return whole
    for part in parts:
        _read_item(part, found)
    if not found.ends:
        found.ends[ANY] = [ONE, ANY]
    tops = high.args if high.op == "tuple" and len(high.args) == len(found.ends) else [high] * len(found.ends)
    for ends, top in zip(found.ends.values(), tops, strict=True):
        ends[1] = ends[1] if top.op == "nothing" else top
        if ends[0].op == "sym" and ends[0].name.isupper() and ends[1].op == "num":
            ends.reverse()  # it counts down
    return found


def _read_item(part: Node, found: Range) -> None:
    """Add to the range what one item of the lower limit says."""
    if part.op == "rel" and part.name == "in" and part.args[0].op == "tuple":  # pairs from a set
        found.ends.update({name: [ONE, ANY] for name in part.args[0].args})
        found.conditions.append(part)
    elif part.op == "rel" and part.name == "~":  # how the terms were drawn
        found.ends = found.ends or {part.args[0]: [ONE, ANY]}
    elif part.op == "given":
        found.conditions += part.args
    elif part.op in _INDICES:
        found.ends[part] = [ONE, ANY]
    elif part.op in ("mul", "tuple") and all(arg.op == "sym" for arg in part.args):
        found.ends.update({arg: [ONE, ANY] for arg in part.args})
    elif part.op == "and":
        _read_chain(part.args, found)
    elif part.op == "rel":
        _read_relation(part, found)
    elif part.op == "num" and not found.ends:
        found.ends[ANY] = [part, ANY]
    else:
        raise ReadError("the range of this sum is not understood")


def _as_a_whole(parts: tuple[Node, ...], high: Node) -> Range | None:
    """The range, for lower limits that cannot be read item by item, such as `1 <= i, j <= n` or `x = 0, 1`."""
    if not parts or parts[0].op != "rel":
        return None
    (left, right), sign, is_open = parts[0].args, parts[0].name, high.op == "nothing"
    if sign == "<=" and left.op == "num" and parts[1:] and parts[-1].name == "<=":  # 1 <= i, j <= n
        indices = [right, *parts[1:-1], parts[-1].args[0]]
        return Range({index: [left, parts[-1].args[1]] for index in indices})
    if sign != "=":
        return None
    if left.op == "add" and left.args[0].op == "sym" and not is_open and len(parts) == 1:  # k - 1 = 0
        shift = make("neg", make("add", *left.args[1:]))
        return Range({left.args[0]: [make("add", end, shift) for end in (right, high)]})
    if (
        left.op == "sym"
        and is_open
        and (right.op == "pm" or parts[1:] and not any(part.free for part in (right, *parts[1:])))
    ):
        values = _both_signs((right, *parts[1:]))  # x = 0, 1
        return (
            None if any(value.op in ("dots", "given") for value in values) else Range({left: [ONE, ANY]}, values=values)
        )
    if is_open and len(parts) == 1 and {left.name, right.name} <= ALWAYS_INDICES:
        return Range({left: [ONE, ANY]}, [parts[0]], second=right)
    return None


def _both_signs(values: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(
        each for value in values for each in ((*value.args, make("neg", *value.args)) if value.op == "pm" else (value,))
    )


def _with_upper_end(parts: tuple[Node, ...], high: Node) -> tuple[tuple[Node, ...], Node]:
    """The items of the lower limit, and the upper limit, which may be written `i = n`, `i = 1:n` or `i = 1, ..., n`."""
    if (
        len(parts) == 1
        and high.op == "sym"
        and parts[0].args[1:] == (num(-1),)
        and parts[0].args[0].name in ALWAYS_INDICES
    ):
        parts = (
            (relation(parts[0].args[0], "=", ONE),) if parts[0].op == "add" else parts
        )  # i - 1, on the same key as =
    if high.op == "rel" and high.name == "=":
        return parts, high.args[1]
    if high.op == "nothing" and len(parts) == 1 and parts[0].name in ("=", "in") and (ends := _ends(parts[0].args[1])):
        return (relation(parts[0].args[0], "=", ends[0]),), ends[1]
    if high.op == "nothing" and parts[1:] and parts[0].name == "in" and parts[0].args[1].op == "num":
        parts = (relation(parts[0].args[0], "=", parts[0].args[1]), *parts[1:])
    if high.op == "nothing" and parts[1:] and parts[0].name == "=":
        last = parts[-1].args[0] if parts[-1].op == "given" else parts[-1]
        is_colon = len(parts) == 2 and parts[-1].op == "given" and last.op != "rel" and not parts[0].args[1].free
        first, listed = parts[0].args[1], [part for part in parts[1:-1] if part.op != "dots"]
        is_counted = not listed or first.name.isdigit() and listed[0] == num(int(first.name) + 1)
        if is_colon or "dots" in (parts[-2].op, last.op) and is_counted:
            return parts[:1], INFINITY if last.op == "dots" else last
    return parts, high


def _ends(run: Node) -> tuple[Node, Node] | None:
    """The ends of `1 ... n`, or of `1, n` under a bar."""
    run = run.args[0] if run.op == "paren" else run
    if run.op == "mul" and len(run.args) == 3 and run.args[1].op == "dots":
        return run.args[0], run.args[2]
    pair = run.args[0].args if run.op == "overline" and run.args[0].op == "tuple" else ()
    return (pair[0], pair[1]) if len(pair) == 2 else None


def _read_relation(part: Node, found: Range) -> None:
    index, other = part.args
    may_be_compound = part.name == "in" or part.name == "=" and not found.ends  # but not the y_i = 1 after an i
    if index in found.ends or index.op not in (_INDICES if may_be_compound else ("sym", "prime")):
        found.conditions.append(part)
    elif part.name == "=":
        found.ends[index] = [ONE, ANY]
        for ends in found.ends.values():
            ends[0] = other if ends[0] is ONE else ends[0]
    elif part.name == "in":
        is_shared = not found.conditions and other.free.isdisjoint(free_in(found.ends))  # i, j in S
        for each in [*(name for name, ends in found.ends.items() if is_shared and ends == [ONE, ANY]), index]:
            found.ends[each] = [ONE, ANY]
            _read_set(part.with_args(each, other), found)
    elif part.name == "<=" and other.name in ("n", "N") and index.name in ALWAYS_INDICES:
        found.ends[index] = [ONE, other]
    elif part.name == ">=" and other.op == "num":
        found.ends[index] = [other, INFINITY]
    else:
        found.ends[index] = [ONE, ANY]
        found.conditions.append(part)
        found.second = other if other.op == "sym" and part.name != "not in" else None


def _read_set(part: Node, found: Range) -> None:
    index, members = part.args
    is_listed = members.op in ("set", "mul", "tuple") and any(arg.op == "dots" for arg in members.args)
    if is_listed or members.op == "tuple" and members.name == "[]" and members.args[0].op == "num":
        found.ends[index] = [members.args[0], members.args[-1]]
    elif members.op == "set" and not members.has("given") or members.op == "paren" and members.args[0].op == "pm":
        found.values = _both_signs(members.args)
    elif members.op == "paren" and members.name == "[":
        found.ends[index] = [ONE, members.args[0]]
    elif not members.name.startswith((r"\mathcal", r"\Omega", r"\mathbb", r"\mathrm")):
        found.conditions.append(part)


def _read_chain(links: tuple[Node, ...], found: Range) -> None:
    """Add the indices and conditions of a chain such as 1 <= i < j <= n."""
    if any(link.name not in ("<", "<=") for link in links):
        raise ReadError("the range of this sum is not understood")
    first, last = links[0], links[-1]
    low = first.args[0] if first.name == "<=" else make("add", first.args[0], ONE)
    high = last.args[1] if last.name == "<=" else minus(last.args[1], ONE)
    found.ends.update({link.args[1]: [low, high] for link in links[:-1]})
    found.conditions += links[1:-1]
