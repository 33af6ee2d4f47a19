"""A table as LaTeX, for a document that uses booktabs and longtable."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from .content import Table

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"  # those that TeX has a name for
_SIGNS = {"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty"}


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return "\\" + (name if letter.islower() else name.capitalize())


_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # A row that began with a bracket or a star would be an argument of the `\\` before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | dict.fromkeys(map(chr, range(32)), " ")
    | {letter: f"${_greek(letter)}$" for letter in _GREEK}
    | {sign: f"${command}$" for sign, command in _SIGNS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "\N{MINUS SIGN}": "$-$",
    }
)
_LINES_ON_A_PAGE = 45
# In em. At 10 pt the page is 7 inches wide, like the figures.
_PAGE, _GAP, _LETTER = 50.0, 1.2, 0.48
_NARROWEST = 12  # letters of a column that is wrapped


def as_latex(table: Table) -> str:
    widths = _wrapped_columns(table)
    heights = (
        max((len(textwrap.wrap(row[at], width)) + 0.5 for at, width in widths.items()), default=1)
        for row in table.rows
    )
    is_long = sum(heights) > _LINES_ON_A_PAGE
    environment = "longtable" if is_long else "tabular"
    columns = "".join(
        f"p{{{widths[at] * _LETTER:.1f}em}}" if at in widths else "lr"[heading.endswith(" ")]
        for at, heading in enumerate(table.headings)
    )

    def line(cells: Iterable[str]) -> str:
        texts = ((_paragraph if at in widths else _text)(cell) for at, cell in enumerate(cells))
        return " & ".join(texts) + (r" \tabularnewline" if widths else r" \\")

    parts = [
        f"% {_text(table.caption)}",
        rf"\begin{{{environment}}}{{{columns}}}",
        r"\toprule",
        line(heading.strip() for heading in table.headings),
        r"\midrule" + r"\endhead" * is_long,
        ("\n\\addlinespace\n" if widths else "\n").join(map(line, table.rows)),
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(parts) + "\n"


def _wrapped_columns(table: Table) -> dict[int, int]:
    """The columns of text that must narrow for the table to fit, and their letters to a line."""
    lengths = [max(map(len, cells)) for cells in zip(table.headings, *table.rows, strict=True)]
    room = (_PAGE - _GAP * len(lengths)) / _LETTER
    texts = [at for at, heading in enumerate(table.headings) if not heading.endswith(" ")]
    widths = list(lengths)
    while texts and sum(widths) > room:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    return {at: widths[at] for at in texts if widths[at] < lengths[at]}


def _paragraph(plain: str) -> str:
    return r"\raggedright " + _text(plain).replace("{]}{[}", r"{]}\allowbreak{[}")


def _text(plain: str) -> str:
    escaped = unicodedata.normalize("NFC", plain).translate(_ESCAPES)
    unjoined = re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # TeX would make one sign of the two
    return unjoined.replace(r"N\_fe", "$N_{fe}$")
