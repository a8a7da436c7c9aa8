"""A table in any format, or a data frame, as cells of text under the names in its header."""

import csv
import gzip
import io
import json
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple, TypeAlias
from zipfile import BadZipFile, ZipFile

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from physlens.base.errors import InputError, some
from physlens.base.files import expanded

MAX_BYTES = 256 * 2**20  # on disk, and once decompressed
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000  # where a blank or repeated cell takes no room in the file
HEADER_WITHIN = 50  # rows
BATCH_CELLS = 500_000
SEPARATORS = ",;\t|"
# With more to choose from, chardet takes a few words of these for another encoding too often.
ENCODINGS: tuple[str, ...] = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "cp1252",
    "cp1251",
    "koi8-r",
    "cp866",
    "cp932",
    "gb18030",
)
ENCODINGS += ("euc_jis_2004", "big5hkscs", "cp949")
NON_ASCII_WORD = re.compile(rb"[A-Za-z]{0,9}[\x80-\xff][\x40-\xff ]*")
NOT_SPACE = re.compile(r"\S")
# What the libraries raise for a damaged file. XML's faults are syntax errors.
DAMAGE = (OSError, EOFError, zlib.error, BadZipFile, pa.ArrowException, SyntaxError, RecursionError)
MALFORMED = (ValueError, LookupError, TypeError)

Layouts = Sequence[Sequence[str]]
Rows = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True, eq=False)
class Frame:
    """A data frame in place of a file, with the name that messages and notes give it."""

    table: pd.DataFrame
    name: str

    @property
    def stem(self) -> str:
        return self.name

    def __str__(self) -> str:
        return f"the data frame {self.name}"


@dataclass(frozen=True)
class Parts:
    """Several tables with the same columns, in place of one."""

    parts: "list[Source]"
    name: str

    @property
    def stem(self) -> str:
        return self.name

    def __str__(self) -> str:
        return f"the list of {self.name}"


Source = Path | Frame | Parts
Given: TypeAlias = Source | str | pd.DataFrame  # noqa: UP040 (isinstance takes it)


class Header(NamedTuple):
    """The best one sorts first."""

    lacks_columns: bool
    one_cell: bool
    line: int
    narrowness: int
    reading: int  # which separator, or which sheet
    names: list[str]


def source(given: Given | Iterable[Given], name: str) -> Source:
    """What a caller gave as the table `name`."""
    if not isinstance(given, Given):
        if not (parts := sources(given, name)):
            raise InputError(f"No table is given as {name}. Give a data frame, a path or a list of them.")
        return Parts(parts, name) if len(parts) > 1 else parts[0]
    if isinstance(given, pd.DataFrame):
        return Frame(given, name)
    return given if isinstance(given, Frame | Parts) else expanded(given)


def sources(given: Given | Iterable[Given] | None, name: str) -> list[Source]:
    """What a caller gave where any number of tables will do."""
    if isinstance(given, Given):
        return [source(given, name)]
    return [source(one, f"{name}[{position}]") for position, one in enumerate(given or ())]


def read_cells(path: Path | Frame, layouts: Layouts) -> pd.DataFrame:
    """The index is named for what it counts. A text file's separator is kept in `attrs`."""
    if isinstance(path, Frame):
        return _frame(path.table, path)
    try:
        content = _content(path)
        match Path(path.name.lower().removesuffix(".gz")).suffix:
            case ".xlsx" | ".xlsm":
                return _workbook(content, layouts, path)
            case ".parquet" | ".pq":
                return _frame(_parquet(content, path), path)
            case ".json" | ".jsonl" | ".ndjson":
                return _frame(_json(_text(content, path), layouts, path), path).rename_axis("record")
        return _delimited(_text(content, path), layouts, path)
    except DAMAGE + MALFORMED as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path and the file.") from error


def read_text(path: Path) -> str:
    """A list that is no table, within the same limit and in the same encodings."""
    try:
        return _text(_content(path), path)
    except DAMAGE as error:
        raise InputError(f"{path} cannot be read: {error}. Check the path and the file.") from error


def has_layout(names: Iterable[str], layouts: Layouts) -> bool:
    return any(map(set(names).issuperset, layouts))


def _limit(path: Source, *, size: int = 0, columns: int = 0, cells: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES >> 20} MB, the limit for a table. Make it smaller.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit. Remove some.")
    if cells > MAX_CELLS:
        raise InputError(f"{path} spans over {MAX_CELLS:,} cells, which is the limit. Make it smaller.")


def _content(path: Path) -> bytes:
    _limit(path, size=path.stat().st_size)
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    _limit(path, size=len(content))
    return content


def _text(content: bytes, path: Path) -> str:
    # chardet gets the words that tell and a little ASCII, since all the ids and numbers would drown them.
    lines = filterfalse(bytes.isascii, io.BytesIO(content))
    words = (word for line in lines for word in NON_ASCII_WORD.findall(line))
    sample = b" ".join([*dict.fromkeys(words), b"video,score,prompt,group"])
    sample = content if b"\0" in content else sample  # UTF-16 has no such words
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS)
    with suppress(UnicodeError):
        if "\0" not in (text := content.decode(found["encoding"] or "utf-8")):
            return text
    raise InputError(f"{path} is not a text table. Save it as CSV in UTF-8, or as .xlsx.")


def _frame(frame: pd.DataFrame, path: Source) -> pd.DataFrame:
    """The text that `to_csv` would write. The index counts as columns, unless it only numbers the rows."""
    _limit(path, columns=frame.shape[1])
    columns = [(name, frame.iloc[:, position]) for position, name in enumerate(frame.columns)]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        levels = [(name, level) for level, name in enumerate(frame.index.names) if name not in frame.columns]
        columns[:0] = [(name or "", pd.Series(frame.index.get_level_values(at))) for name, at in levels]
    cells = {}
    for position, (_, column) in enumerate(columns):
        if column.dtype.kind == "O":
            column = column.astype(object).map(str, na_action="ignore")
        cells[position] = column.astype(str).fillna("").array
    table = pd.DataFrame(cells, pd.RangeIndex(1, len(frame) + 1, name="row"))
    return table[table.ne("").any(axis=1)].set_axis(_names(str(name) for name, _ in columns), axis=1)


def _parquet(content: bytes, path: Path) -> pd.DataFrame:
    facts = pq.read_metadata(pa.BufferReader(content))
    _limit(path, columns=facts.num_columns)
    groups = map(facts.row_group, range(facts.num_row_groups))
    chunks = [group.column(position) for group in groups for position in range(group.num_columns)]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    _limit(path, size=size, cells=sum(chunk.num_values for chunk in chunks))
    # Repeated text stays packed until it is measured. Arrow cannot do that for delta encodings.
    deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    packed = [chunk.path_in_schema for chunk in chunks if chunk.path_in_schema not in deltas]
    table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=packed).read()
    _limit(path, size=sum(_unpacked_size(array) for column in table.columns for array in column.chunks))
    return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")


def _unpacked_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.binary_length(array.dictionary).take(array.indices).sum().as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _json(text: str, layouts: Layouts, path: Path) -> pd.DataFrame:
    """Records, in a list or one on each line, or columns by name. Numbers keep their digits."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=_distinct_keys)
    values: Any = []
    end = 0
    while start := NOT_SPACE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values += value if isinstance(value, list) else [value]
    match values:
        case [{"columns": list(names), "data": list(rows)}]:
            values = [_distinct_keys(list(zip(names, row, strict=True))) for row in rows]
        case [{"schema": dict(), "data": list(records)}] | [{"logs": list(records)}]:  # or lmms-eval's
            values = records
        case [dict(groups)] if groups and all(map(_is_mean_and_records, groups.values())):  # VBench's
            values = [row | {"dimension": name} for name, group in groups.items() for row in group[1]]
        case [dict(columns)] if all(isinstance(column, list) for column in columns.values()):
            values = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        case [dict(columns)] if all(isinstance(column, dict) for column in columns.values()):
            values = columns if has_layout(_names(columns), layouts) else list(columns.values())
    parts = list(values.values()) if isinstance(values, dict) else values
    if not parts or not all(isinstance(part, dict) for part in parts):
        raise InputError(f"{path} holds no table. It needs an object for each row, with the columns as keys.")
    if isinstance(values, list) and not has_layout(_names(set().union(*parts)), layouts):
        values = parts = list(map(_flattened, parts))
    _limit(path, cells=len(parts) * len(set().union(*parts)))
    return pd.DataFrame(values, dtype=object).reset_index(drop=True)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """With the keys of each object in it, as in "doc.video"."""
    inner = {name: value for name, value in record.items() if isinstance(value, dict)}
    return record | {f"{name}.{key}": each for name, value in inner.items() for key, each in value.items()}


def _is_mean_and_records(group: Any) -> bool:
    return isinstance(group, list) and list(map(type, group[:2])) in ([str, list], [float, list])


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError(f"one of these keys is there twice: {some(key for key, _ in pairs)}")
    return values


def _workbook(content: bytes, layouts: Layouts, path: Path) -> pd.DataFrame:
    """The sheet that has the columns. `read_excel` would fill a sparse sheet in before any limit is met."""
    _limit(path, size=sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist()))
    sheets: dict[str, list[tuple[int, list[str]]]] = {}
    size = cells = 0
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(io.BytesIO(content), "openpyxl") as file:
        for sheet in (sheet for sheet in file.book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()
            for line, stored in enumerate(sheet.rows, 1):
                row = list(map(_shown, stored))
                size, cells = size + sum(map(len, row)), cells + len(row) + 1
                width = max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0)
                _limit(path, size=size, columns=width, cells=cells)
                if width:
                    sheets.setdefault(sheet.title, []).append((line, row[:width]))
    headers = _headers(sheets.values(), layouts, path)
    if len(fitting := [list(sheets)[header.reading] for header in headers if not header.lacks_columns]) > 1:
        raise InputError(f"{path} has a table on each of the sheets {some(fitting)}. Keep or show only one.")
    header = min(headers)
    rows = {line: row for line, row in list(sheets.values())[header.reading] if line > header.line}
    width = max(map(len, [header.names, *rows.values()]))
    _limit(path, cells=width * len(rows))
    padded = ((line, row + [""] * (width - len(row))) for line, row in rows.items())
    return _stacked(padded, header.names + [""] * (width - len(header.names))).rename_axis("row")


def _shown(cell: Any) -> str:
    """A spreadsheet holds the id 0001 as the number 1 in the format 0000."""
    if type(cell.value) is int and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _delimited(content: str, layouts: Layouts, path: Path) -> pd.DataFrame:
    text = io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8", newline="")
    header = min(_headers((_rows(text, separator) for separator in SEPARATORS), layouts, path))
    _limit(path, columns=len(header.names))
    separator = SEPARATORS[header.reading]
    # Without the right header, the missing column is the fault to name, and not the rows' widths.
    rows = _body(text, separator, header, path) if has_layout(header.names, layouts) else iter([])
    table = _stacked(rows, header.names).rename_axis("line")
    table.attrs["separator"] = separator
    return table


def _rows(text: io.TextIOWrapper, separator: str, after: int = 0) -> Rows:
    """The rows that are not blank, with their line numbers. Quoting is strict `after` a header's line."""
    text.seek(0)
    reader = csv.reader(
        islice(text, after, None), delimiter=separator, skipinitialspace=True, strict=after > 0
    )
    return ((after + reader.line_num, row) for row in reader if "".join(row).strip())


def _headers(readings: Iterable[Rows], layouts: Layouts, path: Path) -> list[Header]:
    """Of each reading, the first row with a layout's columns, or else with the usual width."""
    headers = []
    for reading, rows in enumerate(readings):
        top = []
        with suppress(csv.Error):  # a wrong separator can run quotes together
            for line, row in islice(rows, HEADER_WITHIN):
                names = _names(row[: MAX_COLUMNS + 1])
                while names and not names[-1]:
                    names.pop()
                top.append((line, names))
        width = median_low([len(names) for _, names in top] or [0])
        candidates = [
            Header(not named, len(names) == 1, line, -len(names), reading, names)
            for line, names in top
            if names and ((named := has_layout(names, [*filter(None, layouts)])) or len(names) >= width)
        ]
        headers += sorted(candidates)[:1]
    if not headers:
        raise InputError(f"{path} holds no table. It needs a header, and a row for each item.")
    return headers


def _names(cells: Iterable[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _body(
    text: io.TextIOWrapper, separator: str, header: Header, path: Path
) -> Iterator[tuple[int, list[str]]]:
    line, width = header.line, len(header.names)
    try:
        for line, row in _rows(text, separator, after=header.line):
            if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                raise InputError(
                    f"{path}, line {line}: the row has {len(row)} cells, but the header has {width}. "
                    f"Mend or remove it, and put quotes around cells that hold {separator!r}."
                )
            yield line, row[:width]
    except csv.Error as error:
        raise InputError(f"{path}, after line {line}: {error}. Look for an unmatched quote.") from error


def _stacked(rows: Iterator[tuple[int, list[str]]], names: list[str]) -> pd.DataFrame:
    batches = iter(lambda: dict(islice(rows, BATCH_CELLS // len(names))), {})
    frames = [pd.DataFrame(list(batch.values()), list(batch), names, dtype=str) for batch in batches]
    return pd.concat(frames) if frames else pd.DataFrame(columns=names, dtype=str)
