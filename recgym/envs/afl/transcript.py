"""A case as text."""

from collections.abc import Sequence

from recgym.data import Catalog
from recgym.data.interactions import EMPTY
from recgym.envs.core import Info
from recgym.utils.text import paragraph


def transcript(infos: Sequence[Info], catalog: Catalog) -> str:
    case, *rounds = infos
    history, candidates = (
        "; ".join(catalog.titles[item] for item in case[name] if item != EMPTY) for name in ("history", "candidates")
    )
    parts = [paragraph(f"User {case['user']} had: {history}"), paragraph(f"Candidates: {candidates}")]
    for turn in rounds:
        lines = [f"Round {turn['round']}: {catalog.describe(turn['item'])}"]
        said = {
            "Recommender": turn["rationale"],
            "User, to itself": turn.get("deliberation"),
            "User": turn["reason"] or ("Yes." if turn["accepted"] else "No."),
        }
        parts.append("\n".join(lines + [paragraph(f"{who}: {words}", 2) for who, words in said.items() if words]))
        if "hit" in turn:
            outcome = "a hit" if turn["hit"] else "a miss"
            parts.append(paragraph(f"The true next {catalog.noun} is {catalog.titles[turn['target']]}: {outcome}."))
    return "\n\n".join(parts) + "\n"
