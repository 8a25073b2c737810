"""Numbers and users' text as C source, in ASCII and in any locale."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from string import Template

import numpy as np
from numpy.typing import ArrayLike

_UNSAFE = re.compile(rb'[^ -~]|["\\*?]')  # without ? there is no trigraph, and without * no comment


def quoted(text: str) -> str:
    """A string literal of the text in UTF-8. It is as harmless inside a comment."""
    content = text.encode("utf-8", "backslashreplace")
    escaped = _UNSAFE.sub(lambda match: b"\\%03o" % match[0][0], content)
    return f'"{escaped.decode("ascii")}"'


def initializer(declaration: str, items: Iterable[str]) -> str:
    """A constant array inside a function. Items must hold no blanks."""
    body = textwrap.fill(
        ", ".join(items),
        100,
        initial_indent=" " * 4,
        subsequent_indent=" " * 4,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return f"  static const {declaration}[] = {{\n{body}}};\n"


@dataclass(frozen=True)
class Dialect:
    """What differs between headers: the prefix of identifiers, and the precision."""

    name: str
    single: bool

    @property
    def real(self) -> str:
        return "float" if self.single else "double"

    @property
    def suffix(self) -> str:
        """That of literals, and of the functions of math.h."""
        return "f" if self.single else ""

    def array(self, identifier: str, values: ArrayLike) -> str:
        """Each number has the fewest digits that give its bits back."""
        with np.errstate(over="ignore", under="ignore"):
            numbers = np.asarray(values, np.float32 if self.single else np.float64).ravel()
        if not np.isfinite(numbers).all():
            raise ValueError(
                f"the model's {identifier} has a value that is not a finite {self.real}"
            )
        literals = (np.format_float_scientific(x, trim="0") + self.suffix for x in numbers)
        return initializer(f"{self.real} {identifier}", literals)

    def source(self, template: str, **values: object) -> str:
        """Fills in $name, $real, $f and the given values, which are not searched in turn."""
        return Template(template).substitute(values, name=self.name, real=self.real, f=self.suffix)
