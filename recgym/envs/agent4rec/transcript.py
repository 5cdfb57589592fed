"""A visit as text."""

import textwrap
from collections.abc import Sequence

from recgym.data import Catalog
from recgym.envs.core import Info

_WIDTH = 100


def transcript(infos: Sequence[Info], catalog: Catalog) -> str:
    arrival, *pages = infos
    parts = [_paragraph(f"User {arrival['user']}: {arrival['persona']}")]
    for page in pages:
        lines = [f"Page {page['page']}"]
        for slot, item in enumerate(page["items"]):
            stars = page["ratings"][slot]
            mark = "★" * stars + "☆" * (5 - stars) if stars else "skip "
            lines.append(f"  {mark}  {catalog.describe(item)}, {page['align_probability'][slot]:.0%} my taste")
            lines += [_paragraph(words, 9) for words in (page["deliberations"][slot], page["feelings"][slot]) if words]
        lines.append(
            f"  Mood {page['mood']:+.2f}, fatigue {page['fatigue']:.2f}: {'leaves' if page['left'] else 'stays'}."
        )
        parts.append("\n".join(lines))
        if "interview" in page:
            parts.append(_paragraph(f"Exit interview: {page['interview']}"))
    return "\n\n".join(parts) + "\n"


def _paragraph(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)
