"""Ways to ask the language model how a user would like each offered item."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from recgym.agents.agentcf.protocol import Offers
from recgym.agents.deliberation import deliberate
from recgym.llm import Chat, LanguageModel
from recgym.memory.society.reading import expectations

_REASON_TOKENS = 48
QUESTION = (
    "This is you: {user}\n\nYou are offered this {noun}: {item}\n\n"
    "Would you take it? Give your reason in one sentence, and then answer Yes or No."
)
Reading = tuple[np.ndarray, dict[str, np.ndarray]]  # a score per item, and details for the info


class Readout(NamedTuple):
    read: Callable[[LanguageModel, str, Offers], Reading]  # from a model, the word for an item, and offers
    needs: str  # of the language model
    examples: int  # users that it is calibrated on


def _expect(llm: LanguageModel, noun: str, offers: Offers) -> Reading:
    titles = np.array([[item.title for item in row] for row in offers.descriptions], object)
    return expectations(llm, noun, offers.profiles, titles), {}


def _reason(llm: LanguageModel, noun: str, offers: Offers) -> Reading:
    chats = [
        Chat(QUESTION.format(user=profile.text(noun), item=item.text(), noun=noun), "Reason:")
        for profile, row in zip(offers.profiles, offers.descriptions, strict=True)
        for item in row
    ]
    odds, reasons = deliberate(llm, chats, _REASON_TOKENS)
    return odds.reshape(offers.items.shape), {"deliberation": np.array(reasons, object).reshape(offers.items.shape)}


READOUTS = {"llm": Readout(_expect, "likelihood", 96), "reasoning": Readout(_reason, "generation", 24)}
