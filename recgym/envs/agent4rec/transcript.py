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
            fit = f", {page['align_probability'][slot]:.0%} my taste" if "align_probability" in page else ""
            lines.append(f"  {mark}  {catalog.describe(item)}{fit}")
            if "sponsored" in page and page["sponsored"][slot]:
                lines.append(_paragraph(f"[Sponsored] {page['adverts'][slot]}", 9))
            lines += [_paragraph(page[words][slot], 9) for words in ("deliberations", "feelings") if words in page]
        state = "".join(f"{name.title()} {page[name]:.2f}. " for name in ("mood", "fatigue") if name in page)
        lines.append(f"  {state}{'Leaves' if page['left'] else 'Stays'}.")
        parts.append("\n".join(lines))
        if "interview" in page:
            parts.append(_paragraph(f"Exit interview: {page['interview']}"))
    return "\n\n".join(parts) + "\n"


def _paragraph(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)
