"""Checking a dataset's rows, so that a fault is named by its place in the file."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, TypeAdapter, ValidationError

from physlens.base.errors import InputError, some
from physlens.base.tables import filled, refuse

MAX_JSON_BYTES = 1 << 30


def file_names(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """Spelled one way, so that `./a.mp4` and `a.mp4` are one video."""
    return filled(table, column, path).map(lambda name: str(PurePosixPath(name))).astype(str)


def names_inside(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """`file_names` that stay in the table's folder, where a change to their files is noticed."""
    names = file_names(table, column, path)
    refuse(names.str.match(r"~?/|(?:.*/)?\.\.(?:/|$)"), names, path, "a path inside the table's folder")
    return names


def choices(table: pd.DataFrame, column: str, path: Path, meanings: dict[str, float]) -> pd.Series:
    values = table[column].str.lower().map(meanings)
    refuse(values.isna(), table[column], path, f"one of {', '.join(meanings)}")
    return values.astype(float)


def read_json[Shape](path: Path, shape: type[Shape]) -> Shape:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_JSON_BYTES:,} bytes. Check the path.")
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}. Replace it with a whole copy.") from error
    return _validated(content, shape, path)


def read_parquet[Row: BaseModel](path: Path, row: type[Row]) -> list[Row]:
    """Only the columns that `row` names, since others may hold images."""
    fields = {field.alias or name: field for name, field in row.model_fields.items()}
    try:
        with pq.ParquetFile(path) as file:
            found = file.schema_arrow.names
            if missing := [
                name for name, field in fields.items() if field.is_required() and name not in found
            ]:
                raise InputError(f"{path} has no column {some(missing)}. It has: {', '.join(found)}.")
            content = file.read([name for name in fields if name in found]).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path} cannot be read as Parquet: {error}. Replace it with a whole copy."
        ) from error
    return _validated(content, list[row], path)  # type: ignore[valid-type]


def _validated[Shape](content: Any, shape: type[Shape], path: Path) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f", entry {at + 1}" if isinstance(at, int) else f", {at}" for at in fault["loc"])
        given = fault["input"]
        found = f"the keys {some(given, 20)}" if isinstance(given, dict) else f"{given!r:.100}"
        raise InputError(f"{path}{place}: {fault['msg']}. Found {found}. Check the file's origin.") from error
