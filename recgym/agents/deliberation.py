"""Yes-or-no questions, which the language model may reason about first."""

from collections.abc import Sequence

import numpy as np

from recgym.llm import Chat, LanguageModel, Query


def deliberate(llm: LanguageModel, chats: Sequence[Chat], reason_tokens: int) -> tuple[np.ndarray, list[str]]:
    """The log-odds of yes against no after each chat's reason, and the reasons."""
    reasons = llm.generate(chats, reason_tokens)
    return yes_odds(llm, chats, [f"{reason}\nAnswer:" for reason in reasons]), [reason.strip() for reason in reasons]


def yes_odds(llm: LanguageModel, chats: Sequence[Chat], contexts: Sequence[str]) -> np.ndarray:
    queries = [Query(*asked, answer) for asked in zip(chats, contexts, strict=True) for answer in (" Yes", " No")]
    yes, no = llm.score(queries).reshape(-1, 2).T
    return yes - no
