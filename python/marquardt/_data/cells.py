"""What the cells of a column hold, where that is not plainly numbers."""

from __future__ import annotations

import numbers
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from marquardt._base.arrays import Array, Indices, Mask
from marquardt._base.labels import is_gap

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DIGITS = r"[-+−]?(?:\d[\d.,'’ \xa0\u202f]*|[.,]\d+)(?:[eEdD][-+]?\d+)?"
# With any separators, censored, in brackets, as money, in per cent or with a tolerance.
_NUMBER = re.compile(rf"[<>≤≥~=( ]*-?[$€£¥]? ?{_DIGITS}(?:(?:±|\+/-) ?{_DIGITS})? ?[%$€£¥)*]?")
_QUANTITY = re.compile(rf"{_DIGITS} ?([^\W\d]\S*|°.)")
_NO_VALUE = re.compile(r"[-–—_.?*]+|#.*|n[./ ]?[ad]\.?|nan|null|none|missing|[-+]?inf", re.I)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"([a-z]+,? )?(\d{1,2}([-/.]) ?\d{1,2}\3 ?(\d\d){1,2}|\d{4}([-/.])\d{1,2}\5\d{1,2}"
    rf"|\d\d?\w*[-/. ]*{_MONTH}[-/, ]*\d{{2,4}}|{_MONTH} \d\d?\w*,? \d{{4}})([T ,].*)?",
    re.I,
)
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_ANY_CLOCK = re.compile(rf"{_CLOCK.pattern}( ?[ap]\.?m\.?)?", re.I)
# So few whole numbers, beside words or with a unit, are the levels of a factor: 1, 2, "3 or more".
_FEW_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct values, in the order of their first rows.

    Attributes:
        values: The distinct values. Text has no spaces around it.
        codes: The place of each row's value, or −1 for a gap.
        place: What messages call the column.
        are_labels: Whether its type says that it holds categories.
    """

    values: list[Any]
    codes: Indices
    place: str
    are_labels: bool = False

    @classmethod
    def of(cls, entries: list[Any], place: str, are_labels: bool = False) -> Cells:
        seen: dict[Any, int] = {}
        places: dict[Any, int] = {}
        try:
            codes = np.array([seen.setdefault(entry, len(seen)) for entry in entries], np.intp)
        except TypeError as error:
            raise TypeError(f"{place} must hold numbers, text or dates ({error})") from None
        bare = [_bare(entry) for entry in seen]
        merged = [-1 if entry is None else places.setdefault(entry, len(places)) for entry in bare]
        return cls(list(places), np.array(merged, np.intp)[codes], place, are_labels)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> list[str]:
        return [label_of(value) for value in self.values]

    @property
    def are_values(self) -> Mask:
        """For each value, that it is no placeholder such as "n/a"."""
        return np.array([_NO_VALUE.fullmatch(label) is None for label in self.labels], dtype=bool)

    def kind(self) -> str:
        """That of its `Encoding`. Numbers and dates that were read as text are never categories."""
        if self.are_labels:
            return "category"
        for kind, parse in _PARSERS.items():
            if all(parse(value) is not None for value in self.values):
                return kind
        labels = self.labels
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(labels))
        counts *= self.are_values

        def is_mostly(pattern: re.Pattern[str]) -> bool:
            """Of the rows, or of many labels: "below limit" may fill most rows by itself."""
            matches = [pattern.fullmatch(label) is not None for label in labels]
            are_many = sum(matches) > max(_FEW_LEVELS, len(labels) / 2)
            return are_many or bool(2 * (counts @ matches) > counts.sum())

        for kind, pattern in ("date", _DATE), ("duration", _ANY_CLOCK):
            if is_mostly(pattern):
                self.refuse(kind)
        if (is_mostly(_NUMBER) and not _are_codes(labels)) or (
            is_mostly(_QUANTITY) and _are_measured(labels)
        ):
            self.refuse("number")
        return "category"

    def parsed(self, kind: str) -> Array:
        """The number that each row's value is in a column of that kind."""
        values = [_PARSERS[kind](value) for value in self.values]
        if None in values:
            self.refuse(kind)
        return self.spread(values)

    def spread(self, per_value: list[Any]) -> Array:
        return np.array([*per_value, np.nan], dtype=np.float64)[self.codes]

    def refuse(self, kind: str) -> NoReturn:
        """Names the first cell that kept the column from being read as that kind."""
        wrong = [k for k, value in enumerate(self.values) if _PARSERS[kind](value) is None]
        first = next((k for k in wrong if not _is_float(self.values[k])), wrong[0])
        row, value = int(np.argmax(self.codes == first)), self.values[first]
        got = "text" if isinstance(value, str) else type(value).__name__
        what, remedy = _REMEDIES[kind]
        if re.search(r"\S[;\t|].*\d", label_of(value)):
            remedy = OTHER_SEPARATOR
        elif first == 0 and not any(character.isdigit() for character in label_of(value)):
            remedy += " If that is a heading, skip the rows above it as you read the file."
        raise TypeError(
            f"{self.place} must hold {what}, got {got}: {value!r:.80} in row {row}. {remedy}"
        )


OTHER_SEPARATOR = "If the file has another separator, read it with sep=."
_REMEDIES = {
    "number": (
        "real numbers",
        "Convert the column, as with pandas.to_numeric, or read the file with decimal=, thousands= "
        'or na_values=. If it holds labels, say so with astype("category").',
    ),
    "date": (
        "dates",
        "As text, only dates like 2025-01-31 have one meaning. Convert the column, as with "
        "pandas.to_datetime(column, dayfirst=...), and leave missing dates empty.",
    ),
    "duration": (
        "durations",
        "Convert the column, as with pandas.to_timedelta, and leave missing times empty.",
    ),
}


def label_of(value: object) -> str:
    """A gap turns a column of whole numbers into floats, so 4.0 is "4"."""
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value)) if is_whole else str(value)  # type: ignore[call-overload]


def _bare(entry: Any) -> Any:
    """None for a gap."""
    if isinstance(entry, bytes):
        entry = entry.decode()
    if is_gap(entry):
        return None
    return unicodedata.normalize("NFC", str(entry).strip()) if isinstance(entry, str) else entry


def _is_float(value: object) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", label_of(value)))


def _are_codes(labels: list[str]) -> bool:
    """Numbers among many words; whole ones written as no quantity is, or a few among words."""
    numeric = [label for label in labels if _NUMBER.fullmatch(label)]
    if sum(label.isalpha() for label in labels) > _FEW_LEVELS:
        return True
    if not all(label.isdigit() for label in numeric):
        return False
    has_words = any(not (label.isdigit() or _NO_VALUE.fullmatch(label)) for label in labels)
    is_padded = any(label[0] == "0" and len(label) > 1 for label in numeric)
    return is_padded or (has_words and len(numeric) <= _FEW_LEVELS)


def _are_measured(labels: list[str]) -> bool:
    """Many numbers with one unit, or with decimals and a few units, as in "2.5 kΩ"."""
    units = [match[1] for match in map(_QUANTITY.fullmatch, labels) if match]
    has_decimals = any(re.match(r"[-+−]?\d+[.,]\d", label) for label in labels)
    return len(units) > _FEW_LEVELS >= len(set(units)) and (has_decimals or len(set(units)) == 1)


def _number(value: Any) -> float | None:
    is_number = isinstance(value, numbers.Real | Decimal | np.bool_)
    return float(value) if is_number and not isinstance(value, np.timedelta64) else None


def _date(value: Any) -> float | None:
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return None
    if isinstance(value, np.datetime64):
        return float(seconds(np.array(value)))
    value = getattr(value, "start_time", value)  # of a pandas Period
    if not isinstance(value, date):
        return None
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH).total_seconds()


def _duration(value: Any) -> float | None:
    if isinstance(value, np.timedelta64):
        return float(seconds(np.array(value)))
    if isinstance(value, timedelta):
        return value.total_seconds()
    match = _CLOCK.fullmatch(str(value)) if isinstance(value, str | time) else None
    if match is None:
        return None
    return float(np.array(match.groups("0"), dtype=float) @ [86_400, 3600, 60, 1])


def seconds(array: Any) -> Array:
    """Of NumPy's durations, or of its dates since 1970."""
    if array.dtype.kind == "M":
        array = array - np.datetime64(0, "s")
    return np.asarray(array / np.timedelta64(1, "s"))


_PARSERS: dict[str, Callable[[Any], float | None]] = {
    "number": _number,
    "date": _date,
    "duration": _duration,
}
