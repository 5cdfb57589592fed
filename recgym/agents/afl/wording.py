"""Every word that the AFL user reads or says, but for the list of titles that it shares with the recommender."""

import numpy as np

from recgym.agents.afl.protocol import Proposals
from recgym.data import Catalog
from recgym.data.interactions import EMPTY
from recgym.llm import Chat, Query
from recgym.llm.titles import listing
from recgym.models.wishes import Wishes

ACCEPTED, CLOSE, FAR, REPEATED = range(4)
_VERDICTS = ("Yes, that is the one.", "Close, but no.", "Not for me.", "I already said no.")
_FAME = ("", "better known", "less well known")  # indexed by 0, 1 and -1
_ERA = ("", "newer", "older")


def reasons(catalog: Catalog, histories: np.ndarray, verdicts: np.ndarray, wishes: Wishes) -> list[str]:
    said = []
    for history, (verdict, like, genre, fame, era) in zip(histories, np.c_[verdicts, *wishes].tolist(), strict=True):
        parts = [
            f"more like {catalog.titles[history[like]]}" if like != EMPTY else "",
            f"with more {catalog.genre_names[genre].lower()}" if genre != EMPTY else "",
            _FAME[fame],
            _ERA[era],
        ]
        wanted = ", ".join(filter(None, parts))
        said.append(f"{_VERDICTS[verdict]} I want something {wanted}." if wanted else _VERDICTS[verdict])
    return said


def rationale(catalog: Catalog, history: np.ndarray, item: int, words: str) -> list[Query]:
    """A rationale's words as the reason for this item after this history, and as a reason for anything to anyone."""
    return [
        Query(listing(catalog, history), f"\nRecommended: {catalog.describe(item)}\nReason:", f" {words}"),
        Query(listing(catalog), " A, B, C,\nRecommended: D (E)\nReason:", f" {words}"),
    ]


def deliberation(catalog: Catalog, proposals: Proposals, case: int, score: float) -> Chat:
    """`score` is the reward model's share for the proposal, or NaN for a user without one."""
    titles = [catalog.titles[item] for item in proposals.candidates[case]]
    earlier = zip(proposals.rejected[case], proposals.reasons[case], strict=True)
    lines = [
        f"You are choosing your next {catalog.noun}. {listing(catalog, proposals.histories[case]).rstrip(',')}.",
        *(f'You turned down {titles[place]}: "{reason}"' for place, reason in earlier if place != EMPTY),
        f"You are now offered {catalog.describe(proposals.items[case])}. {proposals.rationales[case]}".strip(),
        "" if np.isnan(score) else f"A fallible model gives it a {score:.0%} chance of being your favourite.",
        "Say in one sentence how it suits you. Then answer Yes or No: do you take it?",
    ]
    return Chat("\n".join(filter(None, lines)), "Reason:")
