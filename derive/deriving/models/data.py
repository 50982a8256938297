"""A model's data, from Python or from a file: a value for each observed or known symbol, checked against its range."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.build import plain
from derive.algebra.nodes import is_matrix, shape_of
from derive.deriving.models.model import Model
from derive.deriving.solving.evaluation import Evaluator, key_of, sizes_in
from derive.deriving.variables import Domain, Variable
from derive.deriving.wording import as_unicode, listed
from derive.numeric.inputs import respelled
from derive.numeric.requirements import RELATIONS
from derive.numeric.runtime.arguments import as_floats
from derive.numeric.runtime.domains import is_definite
from derive.output.writeups.text import prose

_TALLY = re.compile(r"(?i)counts?|freq(?:uency)?")  # the name of a column that makes the file a table of frequencies


@dataclass
class Dataset:
    values: dict[str, Any]  # by Python name
    places: Mapping[str, Callable[[int], str]] = field(
        default_factory=dict
    )  # for each name: where row i is in the file
    notes: tuple[str, ...] = ()  # what the table reader left out or doubted


def read_data(model: Model, data: Any, column: str | None, evaluate: Evaluator) -> Dataset:
    """Read the data and the sizes that they imply. Raises `ValueError` if a value is missing or breaks the model."""
    wanted = {key_of(each.expr): each for each in (*model.observed, *model.known)}
    if isinstance(data, str | os.PathLike):
        dataset = _from_file(data, wanted, column)
    elif column is not None:
        raise ValueError(f"'{column}' cannot be used: a column can be chosen only from a file")
    else:
        dataset = Dataset(_from_python(data, wanted, model))
    values = dataset.values
    if missing := next((name for name in wanted if name not in values), None):
        name = missing.rstrip("_")
        how = f"as in --assume '{name} = 2', or in the data, or a --param of its own"
        raise ValueError(f"with data, {name} needs a value, {'in the data' if wanted[missing].over else how}")
    values |= sizes_in(list(wanted.values()), values)
    for factor in model.factors:  # unless it is given, the number of classes is the largest label
        count = sp.S(factor.components[2]) if factor.components else sp.S.One
        if count.is_Symbol and factor.selector is not None and key_of(factor.selector) in values:
            values.setdefault(key_of(count), max(1, int(np.max(values[key_of(factor.selector)]))))
    for each in wanted.values():
        _require_in_range(each, model, dataset, evaluate)
    _require_relations(model, values, evaluate)
    return dataset


def _require_relations(model: Model, values: Mapping[str, Any], evaluate: Evaluator) -> None:
    """Check the total of each multinomial sample, and the stated relations that hold no parameter."""
    for factor in (each for each in model.factors if each.family and each.family.name == "multinomial"):
        trials, name = factor.cases[0].arguments[0], key_of(factor.point)
        if not model.has_parameter(trials) and np.any(np.sum(values[name], axis=-1) != evaluate(plain(trials), values)):
            raise ValueError(f"the counts in {name} must add up to the number of trials, {as_unicode(trials)}")
    for fact in (fact for fact in model.facts if not model.has_parameter(fact)):
        if not RELATIONS[fact.rel_op](evaluate(fact.lhs, values), evaluate(fact.rhs, values)):
            raise ValueError(f"the data break the assumption {as_unicode(fact)}")


def _from_python(data: Any, wanted: Mapping[str, Variable], model: Model) -> dict[str, Any]:
    sample = key_of(model.observed[0].expr) if model.observed else ""
    is_table = hasattr(data, "columns")
    if is_table and len(wanted) > 1:
        return _from_columns(
            list(map(str, data.columns)), lambda name, _: as_floats(name, data[name]), wanted, "the data"
        )
    if not isinstance(data, Mapping):
        array = as_floats("data", data)
        array = array if is_matrix(model.observed[0].expr) else np.atleast_1d(np.squeeze(array))
        if len(model.observed) != 1 or not array.size:
            raise ValueError("data must be a file, a list of at least one number, or a mapping from names to values")
        return {sample: array if model.observed[0].over or array.size > 1 else array.reshape(())[()]}
    sizes = {
        key_of(size)
        for each in model.variables
        for size in sp.Tuple(*shape_of(each.expr), *[sp.S(r[2]) for r in each.over]).free_symbols
    }
    values: dict[str, Any] = {}
    for given, value in data.items():
        square = re.fullmatch(r"(.+?)(?:\^|\*\*)?2", str(given))
        name = respelled(str(given), [*wanted, *sizes])
        root = respelled(square[1], list(wanted)) if square else name
        if name not in wanted and root in wanted and wanted[root].domain.low.is_nonnegative:
            name, value = root, np.sqrt(as_floats(root, value))
        if name not in wanted and name not in sizes or name in values:
            raise ValueError(
                f"'{given}' in the data cannot be used: the model needs values for "
                f"{listed([n.rstrip('_') for n in wanted])}, once each"
            )
        if name not in wanted and value != int(value):
            raise ValueError(f"{given} is a size, so it must be a whole number")
        values[name] = as_floats(name, value)[()] if name in wanted else int(value)
        if not np.size(values[name]):
            raise ValueError(f"{given} holds no values")
    return values


def _from_file(path: Any, wanted: Mapping[str, Variable], column: str | None) -> Dataset:
    from derive.numeric.data import read_table, sample_in

    arrays = [name for name, each in wanted.items() if each.over]
    table = read_table(path)
    if (
        len(arrays) == 1
        and not is_matrix(wanted[arrays[0]].expr)
        and (column is not None or "" not in _columns_of(arrays[0].rstrip("_"), table.columns, wanted))
    ):
        sample = sample_in(table, column)
        return Dataset({arrays[0]: sample.values}, {arrays[0]: sample.place}, sample.table.notes)
    if column is not None:
        raise ValueError(f"--column {column} cannot be used: this model takes its columns by their names")
    ragged = len({each.over for each in wanted.values() if each.over}) > 1

    def read(name: str, variable: Variable) -> Any:
        last = table.frame[name].last_valid_index()
        own = replace(table, frame=table.frame.loc[:last]) if ragged or not variable.over else table
        return own.numbers(name, outcomes=variable.domain.choices == (0, 1))

    values = _from_columns(table.columns, read, wanted, str(path))
    first = {name: min(_columns_of(name.rstrip("_"), table.columns, wanted).values()) for name in values}
    places = {name: partial(table.place, column=column) for name, column in first.items()}
    tallies = [each for each in table.columns if _TALLY.fullmatch(each) and each not in first.values()]
    notes = [f"the column {each!r} is not used: each row counts as one observation" for each in tallies]
    return Dataset(values, places, (*table.notes, *notes))


def _columns_of(letter: str, columns: Sequence[str], names: Iterable[str]) -> dict[str, str]:
    """The columns x, or x1, x2, ..., keyed by their numbers. Case is ignored unless two names differ only in it."""
    is_alone = [name.rstrip("_").lower() for name in names].count(letter.lower()) == 1
    for flags in (re.NOFLAG, re.IGNORECASE)[: 1 + is_alone]:
        found = [match for column in columns if (match := re.fullmatch(rf"{letter}(?:_?(\d+))?", column, flags))]
        own = {match[1] or "": match[0] for match in found}
        if own and len(own) == len(found):
            return own
    return {}


def _from_columns(
    columns: Sequence[str], read: Callable[[str, Variable], Any], wanted: Mapping[str, Variable], source: str
) -> dict[str, Any]:
    """The value of each wanted name. A vector x is read from x1, x2, ..., and a constant from a constant column."""
    values = {}
    for name, each in wanted.items():
        letter = name.rstrip("_")
        own = _columns_of(letter, columns, wanted)
        numbered = {int(number): column for number, column in own.items() if number}
        if "" in own and not (is_matrix(each.expr) and numbered):
            values[name] = read(own[""], each)[:, None] if is_matrix(each.expr) and each.over else read(own[""], each)
            if not each.over and not is_matrix(each.expr):
                if np.ptp(values[name]):
                    raise ValueError(f"{source}: {letter} is one number in the model, but its column holds several")
                values[name] = values[name][0]
        elif numbered and (is_matrix(each.expr) or len(each.over) > 1):
            if sorted(numbered) != list(range(min(numbered), min(numbered) + len(numbered))) or min(numbered) > 1:
                raise ValueError(f"{source}: the columns {', '.join(numbered.values())} leave out an entry of {letter}")
            values[name] = np.column_stack([read(numbered[place], each) for place in sorted(numbered)])
        elif each.over:
            names = f"columns {letter}1, {letter}2, ..." if is_matrix(each.expr) else f"column {letter}"
            raise ValueError(f"{source} has no {names}; its columns are {', '.join(columns[:12])}")
    return values


def _require_in_range(variable: Variable, model: Model, dataset: Dataset, evaluate: Evaluator) -> None:
    """Raise `ValueError` for the first value that no choice of the parameters could have produced."""
    name, values = key_of(variable.expr), dataset.values
    inside = np.asarray(evaluate.admits(_widest_domain(variable, model), values[name], values))
    kind = "the support" if variable in model.observed else "its range"
    fault = f"is outside {kind}, {prose(variable.domain.written(variable.entry))}"
    if inside.all() and "definite" in variable.traits and not is_definite(np.asarray(values[name])):
        raise ValueError(f"{name} must be symmetric and positive definite")
    if inside.all() and variable in model.observed and not variable.domain.discrete:
        fault = "is an end of the support at which the density is zero or infinite"
        inside = _has_finite_log_density(variable, model, values[name])
    if inside.all():
        return
    position, more = int(np.argmin(inside.ravel())), int((~inside).sum()) - 1
    place = name.rstrip("_")
    if inside.ndim:
        row = int(np.unravel_index(position, inside.shape)[0])
        array = place if len(model.observed + model.known) > 1 else "data"
        place = dataset.places[name](row) if name in dataset.places else f"{array}[{row}]"
    others = f" ({more} more {'values are' if more > 1 else 'value is'} too)" * bool(more)
    raise ValueError(f"{place}: {np.ravel(values[name])[position]:.12g} {fault}{others}")


def _widest_domain(variable: Variable, model: Model) -> Domain:
    """The variable's domain over all values of the parameters: x >= theta with theta > 0 gives x > 0."""
    bounds = list(variable.domain.bounds)
    for own in variable.domain.bounds:
        further = [bound for each in model.parameters if each.expr == own.end for bound in each.domain.bounds]
        bounds += [
            each.with_closure(each.is_closed or own.is_closed) for each in further if each.is_lower == own.is_lower
        ]
    return replace(variable.domain, bounds=tuple(bound for bound in bounds if not model.has_parameter(bound.end)))


def _has_finite_log_density(variable: Variable, model: Model, value: Any) -> Any:
    """For each observation, False if it lies on a fixed end of the support where the density is zero or infinite."""
    inside = np.array(True)
    density = next(factor for factor in model.factors if factor.letter.name == variable.letter.name).cases[0].density
    for end in (end for _, end in variable.domain.bounds if end.is_number and np.any(value == float(end))):
        bases = [part.as_base_exp()[0].xreplace({variable.expr: end}) for part in sp.Mul.make_args(plain(density))]
        inside = inside & (
            (value != float(end)) | (not any(base.is_zero or base.has(sp.zoo, sp.nan) for base in bases))
        )
    return inside
