"""AgentCF for a batch of episodes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from recgym.agents.agentcf import Choices, DistilledUser, LLMUser, Offers, UserModel
from recgym.agents.agentcf.readouts import READOUTS
from recgym.data import Dataset, load_dataset
from recgym.data.cases import Distractors
from recgym.data.samples import SHELF, held_out_cases, sampled
from recgym.data.sources import Source
from recgym.envs.agentcf.board import Board
from recgym.envs.agentcf.transcript import transcript
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import Batch, Core, Info, Steps, as_numbers, built_in_user, checked_base, checked_details
from recgym.envs.rewards import Reward, checked_reward, rewards
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.memory.society import Pair, Society, Trainer
from recgym.memory.society.wording import Phrases, stated
from recgym.utils import chance
from recgym.utils.checks import InputError, flag, whole_number

TERMS = ("liking", "expected_liking")
_MAX_VISITORS = 1000
_GROUPS = ("evaluation", "training", "calibration")
_MEMORY_KEYS = ("user_before", "item_before", "user_after", "item_after")
_OWN_KEYS = ("visitor", "items", "likings", "item", *_MEMORY_KEYS)


class AgentCFCore(Core):
    """The arguments are those of `gym.make`; docs/agentcf.md describes them."""

    option_names = ("user", "likes", "dislikes")
    family = "AgentCF"

    def __init__(
        self,
        lanes: int,
        *,
        data: Source | None = None,
        sample: str | None = None,
        size: int | None = None,
        length: int | None = None,
        users: str = "training",
        llm: str | os.PathLike[str] | LanguageModel = DEFAULT_LLM,
        device: str | None = None,
        dtype: str | None = None,
        society: str | os.PathLike[str] | Society | None = None,
        remember: bool = False,
        user_model: str | UserModel = "llm",
        grounding: bool = True,
        base: BaseRecommender | None = None,
        reward: Reward = "liking",
        visitors: int = 4,
        offers: int = 2,
        indices: bool = False,
    ) -> None:
        super().__init__(lanes)
        # Arguments are checked before anything slow starts.
        self._reward, self._remember = checked_reward(reward, TERMS), flag("remember", remember)
        self._offers, indices = whole_number("offers", offers, 2, SHELF), flag("indices", indices)
        visitors = whole_number("visitors", visitors, 1, _MAX_VISITORS)
        kind = built_in_user(user_model, UserModel, READOUTS, flag("grounding", grounding))
        checked_base(base, BaseRecommender)
        self.dataset = dataset = sampled(load_dataset(data), sample, size, length)
        self.users = dataset.users(users)
        self._circles = [self.users] if users == "all" else list(map(dataset.users, _GROUPS))
        self._histories, self._distractors = held_out_cases(dataset, "test").histories, Distractors(dataset.known)

        if society is None:
            trained = Trainer(dataset.public, load_llm(llm, device, dtype)).society()
            society = replace(trained, user_ids=dataset.user_ids.tolist(), item_ids=dataset.item_ids.tolist())
        self.society = _checked_society(Society.of(society), dataset)
        self.societies = [self.society] * lanes  # each lane's is a fork from its first reset on
        self.user_model: Any = user_model
        if kind:
            readout = "llm" if kind == "distilled" else kind
            teacher = LLMUser(dataset, self.society, load_llm(llm, device, dtype), readout, grounding)
            self.user_model = DistilledUser(teacher) if kind == "distilled" else teacher
        self.base = BaseRecommender.given_or_fitted(base, dataset.public)
        self.board = Board(self.base, lanes, visitors, indices)
        self.observation_space, self.action_space = self.board.observation_space, self.board.action_space

    @property
    def shape(self) -> dict[str, int]:
        return {"visitors": self.board.visitors.shape[1], "offers": self._offers}

    def observe(self, lanes: np.ndarray) -> Batch:
        return self.board.observe(lanes)

    def transcript(self, infos: Sequence[Info]) -> str:
        return transcript(infos, self.dataset.catalog)

    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> Batch:
        tastes = list(map(stated_tastes, options))
        users = np.array(self._arriving(seeds, episodes, options))

        for lane, episode, user, own in zip(lanes, episodes, users, tastes, strict=True):
            if episode == 0 or not self._remember:
                self.societies[lane], self.board.took[lane] = self.society.fork(), set()
            if any(own):
                self.societies[lane].users[user] = self.societies[lane].users[user].told(*own)
        shelves = self._distractors.draw(users, SHELF, seeds, episodes)
        visitors = self._visitors(users, seeds, episodes)
        self.board.start(lanes, shelves, visitors, self._histories[visitors])
        return {"user": self.dataset.user_ids[users], "candidates": shelves}

    def _visitors(self, firsts: np.ndarray, seeds: np.ndarray, episodes: np.ndarray) -> np.ndarray:
        """Each first visitor, and then others of its group. Nobody comes twice until the group runs out."""
        visitors = np.zeros((len(firsts), self.shape["visitors"]), np.int64)
        for circle in self._circles:
            own = np.isin(firsts, circle)
            lots = chance.uniform(*(key[own, None] for key in (seeds, episodes, firsts)), "who follows", circle)
            order = np.where(circle == firsts[own, None], -1, lots).argsort(axis=1)
            visitors[own] = circle[order.take(np.arange(visitors.shape[1]), axis=1, mode="wrap")]
        return visitors

    def _advance(self, lanes: np.ndarray, actions: Any, words: Sequence[str]) -> Steps:
        board, societies = self.board, [self.societies[lane] for lane in lanes]
        scores = as_numbers(actions, (len(lanes), SHELF), -np.inf, np.inf, False, f"{SHELF} scores")
        (users, histories), items = board.current(lanes), board.best(lanes, scores)[:, : self._offers]
        keys = (key[:, None] for key in (*self._keys(lanes), board.served[lanes], users))
        offers = Offers.among(societies, users, histories, items, chance.uniform(*keys, "choice", items))
        chosen, likings, details = _checked_choices(self.user_model.choose(offers), items.shape)
        likings = likings * ~board.owns(lanes, items)  # those fill an offer only when new items run out

        rows = np.arange(len(lanes))
        taken, passed_over = items[rows, chosen], items[rows, (chosen == 0).astype(int)]
        memories = list(map(_reflect, societies, map(Pair, users.tolist(), taken.tolist(), passed_over.tolist())))
        board.record(lanes, taken)

        info = {"visitor": self.dataset.user_ids[users], "items": items, "likings": likings, "item": taken, **details}
        info |= dict(zip(_MEMORY_KEYS, np.array(memories, object).T, strict=True))
        info["reward_liking"] = likings[rows, chosen]
        info["reward_expected_liking"] = np.vecdot(likings, details.get("preference", np.eye(self._offers)[chosen]))
        steps = Steps(np.zeros(len(lanes)), board.served[lanes] == self.shape["visitors"], info, {})
        return steps._replace(rewards=rewards(self._reward, steps))


def stated_tastes(options: Mapping[str, Any]) -> tuple[Phrases, Phrases]:
    """The likes and dislikes among a reset's options."""
    likes, dislikes = (stated(name, options.get(name)) for name in ("likes", "dislikes"))
    if both := {*likes} & {*dislikes}:
        raise InputError(f"{min(both)!r} is among both the likes and the dislikes")
    return likes, dislikes


def _reflect(society: Society, pair: Pair) -> list[str]:
    """The memories of the user and the item taken, before and after."""

    def memories() -> list[str]:
        return [society.users[pair.user].memory.text(society.noun), society.items[pair.taken].memory.text()]

    before = memories()
    society.reflect(pair)
    return before + memories()


def _checked_society(society: Society, dataset: Dataset) -> Society:
    ids = (society.user_ids, dataset.user_ids), (society.item_ids, dataset.item_ids)
    if any(list(map(str, its)) != list(map(str, ours)) for its, ours in ids):
        raise InputError(f"the ids in {society} are not those of {dataset}, in order; give the sample that it had")
    society.check_trained_on(dataset.public)
    return society.fork()


def _checked_choices(choices: Choices, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, Batch]:
    """Anyone's user model's."""
    if not isinstance(choices, Choices):
        raise InputError(f"the user model must return Choices; got {type(choices).__name__}")
    chosen, likings = np.asarray(choices.chosen), np.asarray(choices.likings)
    if chosen.shape != shape[:1] or chosen.dtype.kind not in "iu" or not np.isin(chosen, np.arange(shape[1])).all():
        raise InputError(f"the user model must choose one place from 0 to {shape[1] - 1} for each user")
    if likings.shape != shape or likings.dtype.kind not in "biuf" or not ((likings >= 0) & (likings <= 1)).all():
        raise InputError("the user model must give a liking from 0 to 1 for each offered item")
    details = checked_details(choices.details, shape[0], _OWN_KEYS)
    if np.shape(details.get("preference", likings)) != shape:
        raise InputError("the user model's detail 'preference' must be its chance of taking each offered item")
    return chosen, likings.astype(np.float64), details
