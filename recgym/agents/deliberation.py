"""A yes-or-no question that the language model reasons about first."""

from collections.abc import Sequence

import numpy as np

from recgym.llm import Chat, LanguageModel, Query


def deliberate(llm: LanguageModel, chats: Sequence[Chat], reason_tokens: int) -> tuple[np.ndarray, list[str]]:
    """The log-odds of yes against no after each chat's reason, and the reasons."""
    reasons = llm.generate(chats, reason_tokens)
    pairs = zip(chats, reasons, strict=True)
    queries = [Query(chat, f"{reason}\nAnswer:", answer) for chat, reason in pairs for answer in (" Yes", " No")]
    yes, no = llm.score(queries).reshape(-1, 2).T
    return yes - no, [reason.strip() for reason in reasons]
