"""Any text as LaTeX that compiles with no package, and its width on the page."""

import itertools
import re
import unicodedata

from harness.sweep.labels import printable

_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # after a line's end they would be its argument
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "–": "--", "—": "---", "…": r"\ldots{}"},
    **{"‘": "`", "’": "'", "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "ł": r"\l{}", "Ł": r"\L{}", "−": "$-$"},
    **{"⁻": "$^-$", "₋": "$_-$"},
}
_SYMBOLS = {
    **{"·": "cdot", "×": "times", "±": "pm", "√": "surd", "∞": "infty", "≤": "le", "≥": "ge"},
    **{"≈": "approx", "‖": "Vert", "⟨": "langle", "⟩": "rangle", "→": "to", "ε": "varepsilon"},
    **{sign: unicodedata.name(sign).split()[-1].lower() for sign in "αβγδζηθικμνξπρστυφχψω"},
    **{sign: unicodedata.name(sign).split()[-1].title() for sign in "ΓΔΘΞΠΣΦΨΩ"},
    **{"λ": "lambda", "Λ": "Lambda"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_BREAK = r"\allowbreak{}"
_TOKEN = re.compile(r"\^\{[-\d]*\}|\\[a-zA-Z]+|\\.|.")
_UNBROKEN = re.compile(r"(?:\\.|\$[^$]*\$|[^ ])+ ?")
_WIDTHS = {
    **dict.fromkeys(["$", "{", "}", r"\allowbreak", r"\textsuperscript"], 0.0),
    **dict.fromkeys([*"il.'![]:;", r"\,", r"\;"], 2.9),
    **dict.fromkeys(" jftrs()I", 4.0),
    **dict.fromkeys("0123456789aceogz,*/", 5.0),
    **dict.fromkeys("bdhknpquvxy", 5.6),
    **dict.fromkeys([*"MW<>", r"\le", r"\ge", r"\infty", r"\approx", r"\to"], 10.6),
    **dict.fromkeys([r"\times", r"\pm", r"\ldots"], 12.3),
}
"""In points, at or above those of Computer Modern at 10 pt."""
_OTHER_WIDTH, _SCRIPT_WIDTH = 8.4, 4.7
_LONGEST_WORD = 64.0
"""In points. A longer one may be broken."""


def escaped(text: str) -> str:
    """A letter that the standard fonts lack is written by its number, as in [U+4E2D]."""
    return "".join(map(_letter, unicodedata.normalize("NFC", printable(text))))


def _letter(sign: str) -> str:
    if sign in _SYMBOLS:
        return f"$\\{_SYMBOLS[sign]}$"
    if sign in _SPECIAL or sign.isascii():
        return _SPECIAL.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    kind, plain = unicodedata.decomposition(sign), unicodedata.normalize("NFKC", sign)
    if kind.startswith(("<sub>", "<super>")) and re.fullmatch(r"[\da-z+]", plain, re.ASCII):
        return f"${'_' if kind.startswith('<sub>') else '^'}{plain}$"
    return escaped(plain) if plain != sign else f"{{[}}U+{ord(sign):04X}]"


def breakable(text: str) -> str:
    """As `escaped`, for a narrow column: a long word may be broken, at its signs if it has any."""
    words = []
    for word in unicodedata.normalize("NFC", printable(text)).split(" "):
        letters, unbroken = [], 0.0
        is_long = width(escaped(word)) > _LONGEST_WORD
        for before, sign in itertools.pairwise(f"a{word}"):
            letter = _letter(sign)
            is_at_a_sign = sign.isalnum() and before in "_-/*+,("
            if is_long and unbroken and (is_at_a_sign or unbroken + width(letter) > _LONGEST_WORD):
                letters.append(_BREAK)
                unbroken = 0.0
            letters.append(letter)
            unbroken += width(letter)
        words.append("".join(letters))
    return " ".join(words)


def width(latex: str) -> float:
    """In points at 10 pt, and rather too much than too little."""
    return sum(
        _SCRIPT_WIDTH * (len(token) - 3) + 2
        if token.startswith("^{")
        else _WIDTHS.get(token, _OTHER_WIDTH)
        for token in _TOKEN.findall(latex.replace(r" \times ", r"\times{}"))
    )


def unbroken_widths(latex: str) -> list[float]:
    """Of the pieces between the places where a line may end."""
    return [width(piece) for piece in _UNBROKEN.findall(latex.replace(_BREAK, " "))]


def whole_words(latex: str, room: float) -> str:
    """Without the places to break those words that fit a line."""
    words = latex.split(" ")
    return " ".join(w.replace(_BREAK, "") if width(w) <= room else w for w in words)


def count_lines(latex: str, room: float) -> int:
    lines, used = 1, 0.0
    for piece in unbroken_widths(latex):
        if used and used + piece > room:
            lines, used = lines + 1, 0.0
        used += piece
    return lines
