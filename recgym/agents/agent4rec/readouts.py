"""Ways to get one number per user and item out of a language model. Each is calibrated separately."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from recgym.agents.agent4rec import wording
from recgym.agents.deliberation import deliberate, yes_odds
from recgym.agents.persona import Persona
from recgym.data import Catalog
from recgym.llm import Chat, LanguageModel, Query


class Offer(NamedTuple):
    persona: Persona
    items: np.ndarray
    recall: Callable[[int], list[str]] = lambda item: []  # the memories that an item brings to mind


class Reading(NamedTuple):
    """Per item, over all offers in order."""

    scores: np.ndarray
    reasons: list[str]  # empty text if the read-out writes none


class Readout(Protocol):
    """Its `repr` keys the cached calibration."""

    @property
    def needs(self) -> frozenset[str]:
        """What the language model has to offer."""

    @property
    def calibration_users(self) -> int: ...

    def prompts(self, catalog: Catalog, offer: Offer) -> Sequence[object]: ...

    def read(self, llm: LanguageModel, catalog: Catalog, offers: Sequence[Offer]) -> Reading: ...


@dataclass(frozen=True)
class Likelihood:
    """How likely the title is as the user's next favourite. Small models do far better here than on yes or no."""

    prompt: str = "favourites"  # of `wording.LISTS`
    calibration_users: int = 64
    needs = frozenset({"likelihood"})

    def prompts(self, catalog: Catalog, offer: Offer) -> list[Query]:
        return wording.LISTS[self.prompt](offer.persona, catalog, offer.items)

    def read(self, llm: LanguageModel, catalog: Catalog, offers: Sequence[Offer]) -> Reading:
        scores = llm.score([query for offer in offers for query in self.prompts(catalog, offer)])
        return Reading(scores, [""] * len(scores))


@dataclass(frozen=True)
class Reasoning:
    """The model writes a reason, with its memories at hand; then the odds of its yes against its no are read."""

    calibration_users: int = 16
    reason_tokens: int = 32
    needs = frozenset({"generation", "odds"})

    def prompts(self, catalog: Catalog, offer: Offer) -> list[Chat]:
        return [wording.deliberation(offer.persona, catalog, item, offer.recall(item)) for item in offer.items]

    def read(self, llm: LanguageModel, catalog: Catalog, offers: Sequence[Offer]) -> Reading:
        chats = [chat for offer in offers for chat in self.prompts(catalog, offer)]
        return Reading(*deliberate(llm, chats, self.reason_tokens))


@dataclass(frozen=True)
class YesOrNo:
    """The odds of yes against no, for a model that cannot tell a title's likelihood."""

    calibration_users: int = 64
    needs = frozenset({"odds"})

    def prompts(self, catalog: Catalog, offer: Offer) -> list[Chat]:
        return [wording.verdict(offer.persona, catalog, item) for item in offer.items]

    def read(self, llm: LanguageModel, catalog: Catalog, offers: Sequence[Offer]) -> Reading:
        chats = [chat for offer in offers for chat in self.prompts(catalog, offer)]
        return Reading(yes_odds(llm, chats, [""] * len(chats)), [""] * len(chats))


READOUTS: dict[str, tuple[Readout, ...]] = {"llm": (Likelihood(), YesOrNo()), "reasoning": (Reasoning(),)}


def readout_for(user_model: str, llm: LanguageModel) -> Readout:
    """The best that the language model allows."""
    return next((readout for readout in READOUTS[user_model] if readout.needs <= llm.offers), READOUTS[user_model][-1])
