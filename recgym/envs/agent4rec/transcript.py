"""A visit as text."""

from collections.abc import Sequence

from recgym.data import Catalog
from recgym.envs.core import Info
from recgym.utils.text import paragraph


def transcript(infos: Sequence[Info], catalog: Catalog) -> str:
    arrival, *pages = infos
    parts = [paragraph(f"User {arrival['user']}: {arrival['persona']}")]
    for page in pages:
        lines = [f"Page {page['page']}"]
        for slot, item in enumerate(page["items"]):
            stars = page["ratings"][slot]
            mark = "★" * stars + "☆" * (5 - stars) if stars else "skip "
            fit = f", {page['align_probability'][slot]:.0%} my taste" if "align_probability" in page else ""
            lines.append(f"  {mark}  {catalog.describe(item)}{fit}")
            if "sponsored" in page and page["sponsored"][slot]:
                lines.append(paragraph(f"[Sponsored] {page['adverts'][slot]}", 9))
            lines += [paragraph(page[words][slot], 9) for words in ("deliberations", "feelings") if words in page]
        state = "".join(f"{name.title()} {page[name]:.2f}. " for name in ("mood", "fatigue") if name in page)
        lines.append(f"  {state}{'Leaves' if page['left'] else 'Stays'}.")
        parts.append("\n".join(lines))
        if "interview" in page:
            parts.append(paragraph(f"Exit interview: {page['interview']}"))
    return "\n\n".join(parts) + "\n"
