"""The layout of transcripts."""

import textwrap

_WIDTH = 100


def paragraph(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)
