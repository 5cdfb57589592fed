"""Whether a text speaks well or ill of something."""

from collections.abc import Sequence

import numpy as np

from recgym.llm import LanguageModel, Query

_EXAMPLES = 'Review: "A dull mess." Sentiment: negative\nReview: "A real joy." Sentiment: positive\nReview:'
_NEUTRAL = "it was okay."


def tones(llm: LanguageModel, texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """The log-odds that each text is favourable, less those of a neutral one."""
    answers = (" positive", " negative")
    scores = llm.score([Query(_EXAMPLES, f' "{text}" Sentiment:', a) for text in (_NEUTRAL, *texts) for a in answers])
    odds = scores[::2] - scores[1::2]
    return odds[1:] - odds[0]
