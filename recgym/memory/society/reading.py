"""The language model's reading of a memory: how much it expects a title among that user's favourites."""

from collections.abc import Sequence

import numpy as np

from recgym.llm import LanguageModel, Query
from recgym.llm.titles import centred
from recgym.memory.society.wording import Profile

# Chosen on validation rows, with the default model.
_FAME = 0.75  # the share of a title's likelihood in anyone's list that is taken off
_WEIGHT = 0.009  # of a nat, in units of the memories' fit
_REACH = 0.04  # the most by which the reading can move two items' fits against each other


def expectations(
    llm: LanguageModel, noun: str, profiles: Sequence[Profile], titles: np.ndarray, read: np.ndarray | bool = True
) -> np.ndarray:
    """In nats, for those of each profile's row of titles that are marked in `read`; else zero."""
    read = np.broadcast_to(read, titles.shape)
    prompts, anyone = [profile.prompt(noun) for profile in profiles], Profile().prompt(noun)
    asked = [Query(prompts[row], "", f" {title}") for row, title in zip(read.nonzero()[0], titles[read], strict=True)]
    own, fame = llm.score(asked + [query._replace(prefix=anyone) for query in asked]).reshape(2, -1)
    scores = np.zeros(titles.shape)
    scores[read] = own - _FAME * fame
    return scores


def settled(
    llm: LanguageModel, noun: str, profiles: Sequence[Profile], titles: np.ndarray, fits: np.ndarray
) -> np.ndarray:
    """The `fits`, corrected by the reading. Only the items that it could bring into first place are read."""
    close = fits >= fits.max(axis=1, keepdims=True) - _REACH
    close &= close.sum(axis=1, keepdims=True) > 1
    correction = _WEIGHT * centred(expectations(llm, noun, profiles, titles, close), close)
    return fits + close * correction.clip(-_REACH / 2, _REACH / 2)
