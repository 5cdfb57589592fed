"""An episode as text, with the memories before and after each choice."""

from collections.abc import Sequence

from recgym.data import Catalog
from recgym.envs.core import Info
from recgym.utils.text import paragraph


def transcript(infos: Sequence[Info], catalog: Catalog) -> str:
    arrival, *steps = infos
    parts = [paragraph("Shelf: " + "; ".join(catalog.titles[item] for item in arrival["candidates"]))]
    for step in steps:
        offered = zip(step["items"], step["likings"], strict=True)
        listed = "; ".join(f"{catalog.titles[item]} (liking {liking:.2f})" for item, liking in offered)
        lines = [paragraph(f"User {step['visitor']} is offered: {listed}")]
        lines += [paragraph(f"To itself: {reason}", 2) for reason in step.get("deliberation", ())]
        lines.append(paragraph(f"Takes: {catalog.titles[step['item']]}", 2))
        for side in ("user", "item"):
            before, after = step[f"{side}_before"], step[f"{side}_after"]
            shown = {"unchanged": before} if before == after else {"before": before, "after": after}
            lines += [paragraph(f"{side.capitalize()}, {when}: {memory}", 4) for when, memory in shown.items()]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"
