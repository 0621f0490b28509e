"""Data frames as rows. They are known by their methods, so pandas, Polars and Arrow are never imported."""

import math
import sys
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import pydantic  # It builds `RootModel` only when that is first named.

from surestep.errors import InputError, UsageError
from surestep.rows.cells import CellReader
from surestep.rows.fields import Field
from surestep.rows.inputs import table_inputs
from surestep.rows.lines import RowError
from surestep.rows.reader import Row
from surestep.spec.schema import Schema
from surestep.values import MAX_DEPTH, Json, NotJsonError, to_json

_ARROW_ROWS_AT_ONCE = 1_000


def is_frame(inputs: object) -> bool:
    return _has(inputs, "itertuples") or _has(inputs, "iter_rows", "columns") or _is_arrow(inputs)


def require_rows(inputs: object) -> None:
    """Refuses what cannot be iterated, or would give its keys, columns or bytes for rows."""
    if is_frame(inputs) or _has(inputs, "__fspath__"):
        return
    name = type(inputs).__name__
    kind = f"A batch takes an iterable of inputs, a data frame or the path of a data file, not a {name}."
    if _has(inputs, "collect", "columns"):
        raise UsageError(f"{kind} Call its collect() first.")
    if _has(inputs, "read_all", "schema"):
        raise UsageError(f"{kind} Call its read_all() first.")
    if isinstance(inputs, Mapping | pydantic.BaseModel) and not isinstance(inputs, pydantic.RootModel):
        raise UsageError(f"{kind} Give a list with one input for each row.")
    is_iterable = isinstance(inputs, Iterable | AsyncIterable) or _has(inputs, "__getitem__")
    if not is_iterable or isinstance(inputs, bytes | bytearray | memoryview) or _has(inputs, "__dataframe__"):
        raise UsageError(kind)


def read_frame(frame: object, schema: Schema | None, notes: list[str]) -> Iterator[Row]:
    """Its columns and its text are read as a table's are."""
    return table_inputs(Frame(frame), Field(schema), notes)


def to_plain(value: object) -> Json:
    """`to_json`, for a value that may hold NumPy's, pandas' or Arrow's own types."""
    return to_json(_unwrapped(value, nan_is_missing=False))


class Frame:
    def __init__(self, frame: Any) -> None:
        if _has(frame, "itertuples"):
            # A named index is a column that `set_index` or `groupby` moved.
            named = [name for name in frame.index.names if name is not None and name not in frame.columns]
            frame = frame.reset_index(named) if named else frame
        self._frame = frame
        names = frame.column_names if _is_arrow(frame) else frame.columns
        self.header: list[str] | None = [_column_name(name) for name in names]
        self.cells = CellReader()
        self._used: Mapping[int, Field] = {}

    def survey(self, columns: Mapping[int, Field]) -> None:
        self._used = columns
        self.cells.survey(columns, ((f"in row {n}", cells) for n, cells in enumerate(self._tuples(), 1)))

    def rows(self, convert: Callable[[Json], Json]) -> Iterator[Row]:
        for number, cells in enumerate(self._tuples(), 1):
            try:
                # Under its name for the message's sake, and alone, since an input and a label may share one.
                used = {
                    index: _as_cell(to_json({field.name: _unwrapped(cells[index])})[field.name], field)
                    for index, field in self._used.items()
                }
                row = Row(number, convert(used))
            except NotJsonError as error:
                row = Row(number, error=str(InputError([error.problem])))
            except RowError as error:
                row = Row(number, error=str(error))
            yield row

    def refuse(self, reason: str) -> NoReturn:
        raise UsageError(f"The data frame {reason}")

    def _tuples(self) -> Iterator[Sequence[object]]:
        frame = self._frame
        if _has(frame, "itertuples"):
            yield from frame.itertuples(index=False, name=None)
        elif _is_arrow(frame):
            for start in range(0, frame.num_rows, _ARROW_ROWS_AT_ONCE):
                columns = frame.slice(start, _ARROW_ROWS_AT_ONCE).columns
                yield from zip(*(column.to_pylist() for column in columns), strict=True)
        else:
            yield from frame.iter_rows()


def _as_cell(value: Json, field: Field) -> Json:
    """A frame makes numbers of ids and of 0 and 1, and floats of them where one is missing."""
    is_whole = type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53)
    return str(int(value)) if is_whole and field.types.isdisjoint(("integer", "number")) else value


def _has(value: object, *names: str) -> bool:
    """Asks the class, since a frame answers for its columns' names too."""
    return all(hasattr(type(value), name) for name in names)


def _is_arrow(value: object) -> bool:
    return _has(value, "column_names", "to_pylist")


def _column_name(name: object) -> str:
    """The levels of a pandas header are a path."""
    return (
        ".".join(str(level) for level in name if level != "")
        if isinstance(name, tuple)
        else str(name).strip()
    )


def _unwrapped(value: Any, nan_is_missing: bool = True, depth: int = 0) -> object:
    if type(value) in (str, int, bool):
        return value
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if _has(value, "as_py"):
        value = value.as_py()
    elif _has(value, "itertuples"):
        return value
    elif _has(value, "dtype", "tolist"):
        value = _from_numpy(value)
    if isinstance(value, float) and nan_is_missing and math.isnan(value):
        return None
    if depth > MAX_DEPTH:
        raise NotJsonError(f"is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {key: _unwrapped(member, nan_is_missing, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_unwrapped(item, nan_is_missing, depth + 1) for item in value]
    return value


def _from_numpy(value: Any) -> object:
    if _has(value, "to_dict"):
        return value.to_dict()
    if value.ndim:
        return list(value)
    if names := value.dtype.names:
        return {name: value[name] for name in names}
    if value.dtype.kind in "mM" and "ns" in value.dtype.name:
        # In nanoseconds, `tolist` would give a bare count.
        value = value.astype(value.dtype.name.replace("ns", "us"))
    return value.tolist()
