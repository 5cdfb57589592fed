"""Agent4Rec for a batch of visits."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from cachetools import LRUCache

from recgym.agents.agent4rec import READOUTS, Arrival, Dynamics, LLMUser, Pages, UserModel, distil, readout_for
from recgym.agents.grounding import REWARD_MODELS, Grounding
from recgym.data import load_dataset
from recgym.data.sources import Source
from recgym.envs.agent4rec.actions import ACTIONS, RANKED_ACTIONS, Slate
from recgym.envs.agent4rec.adverts import Adverts, Campaign
from recgym.envs.agent4rec.base_ranker import BaseRanker
from recgym.envs.agent4rec.board import Board, PublicFacts
from recgym.envs.agent4rec.rewards import TERMS, reward_terms
from recgym.envs.agent4rec.transcript import transcript
from recgym.envs.core import Batch, Core, Info, Steps, built_in_user, checked_base, checked_details
from recgym.envs.rewards import Reward, checked_reward, rewards
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.utils.checks import InputError, flag, one_of, phrases, whole_number

_REMEMBERED_USERS = 10_000  # per lane


class Agent4RecCore(Core):
    """The arguments are those of `gym.make`; docs/agent4rec.md describes them."""

    family = "Agent4Rec"
    option_names = ("user", "likes", "dislikes")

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
        reward_model: str = "sasrec",
        dynamics: Dynamics | Mapping[str, Any] | None = None,
        remember: bool = False,
        action: str = "steer",
        base: BaseRanker | None = None,
        reward: Reward = "watched",
        adverts: Adverts | None = None,
        pages: int = 5,
        page_size: int = 4,
    ) -> None:
        super().__init__(lanes)
        # Arguments are checked before anything slow starts.
        one_of("action", action, ACTIONS)
        checked_base(base, BaseRanker)
        one_of("reward_model", reward_model, REWARD_MODELS)
        self._reward, self._remember = checked_reward(reward, TERMS), flag("remember", remember)
        dynamics, grounding = _dynamics(dynamics), flag("grounding", grounding)
        self.dataset = load_dataset(data).split(split, shares)
        self.users = self.dataset.users(users)
        self.campaign = None if adverts is None else Campaign(adverts, self.dataset)
        pages = whole_number("pages", pages, 1, 100)
        page_size = whole_number("page_size", page_size, 1, min(100, len(self.dataset.item_ids)))

        self.user_model: Any = user_model
        if kind := built_in_user(user_model, UserModel, READOUTS, grounding):
            if kind == "distilled" and remember:
                raise InputError('the distilled user has no memory across visits; remember needs user_model="llm"')
            llm = load_llm(llm, device, dtype)
            readout = readout_for("llm" if kind == "distilled" else kind, llm)
            teacher = LLMUser(Grounding(self.dataset, reward_model), llm, readout, dynamics, grounding)
            self.user_model = distil(teacher, pages, page_size) if kind == "distilled" else teacher

        public = self.dataset.public
        self.base = None if action == "slate" else base or BaseRanker.fit(public)
        self.board = Board(self.base.facts if self.base else PublicFacts.of(public), lanes, pages, page_size)
        self._actions = RANKED_ACTIONS[action](self.board, self.base, public) if self.base else Slate(self.board)
        self.observation_space, self.action_space = self._actions.observation_space, self._actions.space
        self.visits: list[Any] = [None] * lanes
        self._pasts: dict[int, LRUCache[int | None, _Past]] = defaultdict(lambda: LRUCache(_REMEMBERED_USERS))

    @property
    def shape(self) -> dict[str, int]:
        return {"pages": self.board.pages, "page_size": self.board.page_size}

    def observe(self, lanes: np.ndarray) -> Batch:
        return self._actions.observe(lanes)

    def transcript(self, infos: Sequence[Info]) -> str:
        return transcript(infos, self.dataset.catalog)

    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> Batch:
        users = self._arriving(seeds, episodes, options)
        arrivals = list(map(self._arrival, users, seeds.tolist(), episodes.tolist(), options))
        pasts = list(map(self._past, lanes.tolist(), arrivals)) if self._remember else []
        for place, past in enumerate(pasts):
            arrivals[place] = replace(arrivals[place], previous=past.visit)
        visits = self.user_model.arrive(arrivals)

        self.board.start(lanes, [self.dataset.public.history(arrival.user) for arrival in arrivals])
        for lane, past, visit in zip(lanes, pasts, visits, strict=False):
            past.visit, self.board.stale[lane, past.watched] = visit, True
        self._actions.start(lanes)
        for lane, visit in zip(lanes.tolist(), visits, strict=True):
            self.visits[lane] = visit
        return {"user": self.dataset.user_ids[users], "persona": np.array(list(map(str, visits)), object)}

    def _arrival(self, user: int, seed: int, episode: int, options: Mapping[str, Any]) -> Arrival:
        if not options:
            return Arrival(user, seed, episode)
        return Arrival(user, seed, episode, *(phrases(name, options.get(name)) for name in ("likes", "dislikes")))

    def _past(self, lane: int, arrival: Arrival) -> "_Past":
        if arrival.episode == 0:
            self._pasts[lane].clear()
        return self._pasts[lane].setdefault(arrival.user, _Past())

    def _advance(self, lanes: np.ndarray, actions: Any, words: Sequence[str]) -> Steps:
        board = self.board
        page = board.turned[lanes] + 1
        info = {"page": page, "items": self._actions.pages(lanes, actions)}
        if self.campaign:
            info |= self.campaign.place(board, lanes, self._keys(lanes), info["items"])
        items, earlier = info["items"], (board.shown[lanes], board.ratings[lanes])
        pages = Pages(items, board.fresh(lanes, items), page == board.pages, *earlier, info.get("adverts"))
        reactions = self.user_model.react([self.visits[lane] for lane in lanes.tolist()], pages)
        ratings, leaves = np.asarray(reactions.ratings), np.asarray(reactions.leaves, bool)
        if ratings.shape != items.shape or leaves.shape != page.shape or not np.isin(ratings, range(6)).all():
            raise InputError("the user model must give a rating from 0 to 5 per slot, and per visit whether it leaves")
        ratings, terminated = ratings.astype(np.int64) * pages.fresh, leaves | pages.last
        board.record(lanes, items, ratings)
        for lane, shown, stars in zip(lanes.tolist(), items, ratings, strict=True) if self._remember else ():
            self._pasts[lane][board.histories[lane].user].watched.extend(shown[stars > 0])

        info |= {"fresh": pages.fresh, "watched": ratings > 0, "ratings": ratings, "left": leaves}
        checked_details(reactions.closing, len(lanes), info)
        info |= checked_details(reactions.details, len(lanes), info)
        info |= reward_terms(info, reactions.closing, terminated)
        steps = Steps(np.zeros(len(lanes)), terminated, info, reactions.closing)
        return steps._replace(rewards=rewards(self._reward, steps))


@dataclass
class _Past:
    """What a lane keeps of a user's earlier visits."""

    visit: Any = None
    watched: list[int] = field(default_factory=list)


def _dynamics(given: Dynamics | Mapping[str, Any] | None) -> Dynamics:
    if isinstance(given, Dynamics):
        return given
    if not isinstance(given, Mapping | None):
        raise InputError(f"dynamics must be a recgym.Dynamics or a dict of its fields; got {given!r}")
    for name in given or {}:
        one_of("a field of dynamics", name, [known.name for known in fields(Dynamics)])
    return Dynamics(**given or {})
