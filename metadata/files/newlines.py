"""Line breaks that were saved as a backslash and an n."""

import re

_PIECE = re.compile(
    r"""
      \\\\                                                  # an escaped backslash
    | (?:[(=+]|<<)\ ?[a-z]?(?P<quote>["'])(?:(?!(?P=quote)).){0,200}(?P=quote)(?=\ ?(?:[),;+]|<<|\.[a-z]))
                                                            # a string in code
    | ["'`](?:\\[nrt])+["'`]                                # the escape itself, quoted
    | \b[A-Z]:(?:\\[\w.]+)*\\[a-mo-zA-Z][\w.]*(?:\\[a-z_.]+)*  # a Windows path
    | \b[CD]:\\n[a-z_]+\.[a-z]+
    | \\n(?:eq|abla|otin|leq|geq|mid|exists|parallel|subseteq|supseteq|rightarrow|leftarrow|onumber|oindent
           |olimits|ormalsize|ew(?:line|page|command|environment|theorem))(?![a-zA-Z])   # LaTeX
    | (?P<short>\\n(?:e|u|i|ot|eg|ode)(?![a-zA-Z.):]))      # LaTeX, or a line that starts with a short word
    | (?P<break>(?:\\r)?\\n)
    """,
    re.VERBOSE,
)
_LATEX = re.compile(r"\$.*\$|\\[(\[]|\\(?![nrt])[a-zA-Z]{2,}")


def with_real_newlines(text: str) -> str:
    """A text that already has a real line break is left alone: its backslashes are meant."""
    if "\\n" not in text or "\n" in text:
        return text
    has_latex = bool(_LATEX.search(text))

    def convert(piece: re.Match[str]) -> str:
        if piece["short"] and not has_latex:
            return "\n" + piece[0][2:]
        return "\n" if piece["break"] else piece[0]

    return _PIECE.sub(convert, text)
