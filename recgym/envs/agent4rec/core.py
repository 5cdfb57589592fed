"""Agent4Rec for a batch of visits."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from cachetools import LRUCache

from recgym.agents.agent4rec import READOUTS, Arrival, Dynamics, LLMUser, Pages, Reactions, UserModel
from recgym.data import load_dataset
from recgym.data.dataset import DEFAULT_SHARES
from recgym.data.sources import Source
from recgym.envs.agent4rec.actions import ACTIONS
from recgym.envs.agent4rec.board import Board
from recgym.envs.agent4rec.rewards import TERMS, Reward, reward_function
from recgym.envs.agent4rec.transcript import transcript
from recgym.envs.core import Core, Info, Observations, Steps
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.utils import chance
from recgym.utils.checks import InputError, flag, one_of, phrases, whole_number

_REMEMBERED_USERS = 10_000  # per lane
_PER_SLOT = ("align_probability", "aligned", "watch_probability", "watched", "expected_ratings", "ratings", "sasrec")


class Agent4RecCore(Core):
    """The arguments are those of `gym.make`; docs/agent4rec.md describes them."""

    def __init__(
        self,
        lanes: int,
        *,
        data: Source | None = None,
        split: str | None = None,
        shares: Sequence[float] | None = None,
        users: str = "training",
        llm: str | os.PathLike[str] | LanguageModel = DEFAULT_LLM,
        device: str | None = None,
        dtype: str | None = None,
        user_model: str | UserModel = "llm",
        grounding: bool = True,
        dynamics: Dynamics | Mapping[str, Any] | None = None,
        remember: bool = False,
        action: str = "steer",
        reward: str | Reward = "watched",
        pages: int = 5,
        page_size: int = 4,
    ) -> None:
        super().__init__(lanes)
        # Arguments are checked before anything slow starts.
        actions = ACTIONS[one_of("action", action, ACTIONS)]
        self._reward, self._remember = reward_function(reward), flag("remember", remember)
        dynamics, grounding = _dynamics(dynamics), flag("grounding", grounding)
        self.dataset = load_dataset(data)
        if split is not None or shares is not None:
            self.dataset = self.dataset.split(split or "random", DEFAULT_SHARES if shares is None else shares)
        self.users = self.dataset.users(users)
        pages = whole_number("pages", pages, 1, 100)
        page_size = whole_number("page_size", page_size, 1, min(100, len(self.dataset.item_ids)))

        if not isinstance(user_model, UserModel):
            readout = READOUTS[one_of("user_model", user_model, READOUTS)]
            user_model = LLMUser(self.dataset, load_llm(llm, device, dtype), readout, dynamics, grounding)
        self.user_model: UserModel = user_model
        self.board = Board(self.dataset.public, lanes, pages, page_size, with_items=action == "slate")
        self._actions = actions(self.board)
        self.observation_space, self.action_space = self.board.space(), self._actions.space
        self.visits: list[Any] = [None] * lanes
        # Per lane and user: the last visit's state and the items watched in all visits.
        self._pasts: list[LRUCache[int, tuple[Any, np.ndarray]]] = [LRUCache(_REMEMBERED_USERS) for _ in range(lanes)]

    def observe(self, lanes: np.ndarray) -> Observations:
        return self.board.observe(lanes)

    def transcript(self, infos: Sequence[Info]) -> str:
        return transcript(infos, self.dataset.catalog)

    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> list[Info]:
        wishes = [self._wishes(*row) for row in zip(seeds.tolist(), episodes.tolist(), options, strict=True)]
        arrivals = []
        for lane, wish in zip(lanes, wishes, strict=True):
            if wish["episode"] == 0:
                self._pasts[lane].clear()
            previous, watched = self._pasts[lane].get(wish["user"], (None, np.empty(0, np.int64)))
            arrivals.append(Arrival(**wish, previous=previous))
            self.board.start(lane, wish["user"], watched)
        self._actions.start(lanes)
        for lane, visit in zip(lanes, self.user_model.arrive(arrivals), strict=True):
            self.visits[lane] = visit
        ids = self.dataset.user_ids[self.board.users[lanes]].tolist()
        return [{"user": user_id, "persona": str(self.visits[lane])} for lane, user_id in zip(lanes, ids, strict=True)]

    def _wishes(self, seed: int, episode: int, options: Mapping[str, Any]) -> dict[str, Any]:
        """An arrival's fields, from `reset`'s options."""
        for name in options:
            one_of("a reset option", name, ("user", "likes", "dislikes"))
        if "user" in options:
            user = self.dataset.user_index(options["user"])
        else:
            user = int(self.users[int(chance.uniform(seed, episode, "who arrives") * len(self.users))])
        stated = {name: phrases(name, options.get(name)) for name in ("likes", "dislikes")}
        return {"user": user, "seed": seed, "episode": episode, **stated}

    def _advance(self, lanes: np.ndarray, actions: Any) -> Steps:
        board = self.board
        items = self._actions.pages(lanes, actions)
        pages = Pages(items, board.fresh(lanes, items), last=board.turned[lanes] + 1 == board.pages)
        reactions = self.user_model.react([self.visits[lane] for lane in lanes], pages)
        board.record(lanes, items, reactions.ratings)
        if self._remember:
            for lane in lanes:
                watched = np.concatenate([board.seen[lane], board.watched(lane)])
                user = int(board.users[lane])
                self._pasts[lane][user] = self.visits[lane], watched[board.public.user_counts[user] :]
        infos = [_info(row, int(board.turned[lane]), pages, reactions) for row, lane in enumerate(lanes)]
        return Steps(np.array([self._reward(info) for info in infos], np.float64), reactions.leaves | pages.last, infos)


def _info(row: int, page: int, pages: Pages, reactions: Reactions) -> Info:
    info: Info = {
        "page": page,
        "items": pages.items[row].copy(),
        "fresh": pages.fresh[row].copy(),
        **{name: getattr(reactions, name)[row].copy() for name in _PER_SLOT},
        "feelings": reactions.feelings[row],
        "deliberations": reactions.deliberations[row],
        "mood": float(reactions.mood[row]),
        "fatigue": float(reactions.fatigue[row]),
        "left": bool(reactions.leaves[row]),
    }
    if interview := reactions.interviews[row]:
        info |= {
            "satisfaction": interview.satisfaction,
            "reasons": interview.reasons,
            "left_because": interview.left_because,
            "interview": interview.text,
        }
    return info | {"reward_terms": {name: float(term(info)) for name, term in TERMS.items()}}


def _dynamics(given: Dynamics | Mapping[str, Any] | None) -> Dynamics:
    if isinstance(given, Dynamics):
        return given
    if not isinstance(given, Mapping | None):
        raise InputError(f"dynamics must be a recgym.Dynamics or a dict of its fields; got {given!r}")
    for name in given or {}:
        one_of("a field of dynamics", name, [field.name for field in fields(Dynamics)])
    return Dynamics(**given or {})
