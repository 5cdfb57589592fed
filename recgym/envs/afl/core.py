"""AFL for a batch of cases."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from recgym.agents.afl import DistilledUser, LLMUser, Proposals, UserModel, Verdicts, Wishes
from recgym.agents.afl.grounding import Grounding
from recgym.agents.afl.persuasion import PERSUASIONS
from recgym.data import Dataset, load_dataset
from recgym.data.cases import CANDIDATES, SHORTEST, Cases, Distractors
from recgym.data.interactions import EMPTY
from recgym.data.sources import Source
from recgym.envs.afl.board import Board
from recgym.envs.afl.transcript import transcript
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import Batch, Core, Info, Steps, as_numbers, built_in_user, checked_base, checked_details
from recgym.envs.rewards import Reward, checked_reward, rewards
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.utils import chance
from recgym.utils.checks import InputError, flag, whole_number

TERMS = ("verdict", "accepted", "sasrec")
_MAX_CANDIDATES = 1000
_REJECTION_COST = 0.1
_ACTION = "the tuple (place, rationale), for a batch (places, rationales), or just a candidate's place"
_OWN_KEYS = ("round", "item", "rationale", "accepted", "reason", "target", "hit")


class AFLCore(Core):
    """The arguments are those of `gym.make`; docs/afl.md describes them."""

    option_names = ("user", "position")
    family, listens = "AFL", True

    def __init__(
        self,
        lanes: int,
        *,
        data: Source | None = None,
        shares: Sequence[float] | None = None,
        users: str = "training",
        llm: str | os.PathLike[str] | LanguageModel = DEFAULT_LLM,
        device: str | None = None,
        dtype: str | None = None,
        user_model: str | UserModel = "llm",
        grounding: bool = True,
        base: BaseRecommender | None = None,
        reward: Reward = "verdict",
        candidates: int = CANDIDATES,
        rounds: int = 4,
        indices: bool = False,
    ) -> None:
        super().__init__(lanes)
        # Arguments are checked before anything slow starts.
        self._reward, grounding = checked_reward(reward, TERMS), flag("grounding", grounding)
        candidates, indices = checked_candidates(candidates), flag("indices", indices)
        rounds = whole_number("rounds", rounds, 1, candidates - 1)
        kind = built_in_user(user_model, UserModel, PERSUASIONS, grounding)
        checked_base(base, BaseRecommender, '; to give afl another base, use the policy "afl+NAME"')
        self.dataset = dataset = load_dataset(data).next_item_split(shares)
        self.users = users_with_cases(dataset, users, candidates)
        self._cases, self._distractors = Cases.at(dataset.rows, dataset.rows.starts[1:] - 1), Distractors(dataset.rows)
        self._has_case = _has_case(dataset, candidates)

        self.user_model: Any = user_model
        if kind:
            persuasion = PERSUASIONS["llm" if kind == "distilled" else kind]
            teacher = LLMUser(Grounding(dataset), load_llm(llm, device, dtype), persuasion, grounding)
            self.user_model = DistilledUser(teacher) if kind == "distilled" else teacher
        self.base = BaseRecommender.given_or_fitted(base, dataset.public)
        self.board = Board(self.base, lanes, rounds, candidates, indices)
        self.observation_space, self.action_space = self.board.observation_space, spaces.Discrete(candidates)
        self._lane_users = np.zeros(lanes, np.int64)

    @property
    def shape(self) -> dict[str, int]:
        return {"rounds": self.board.rounds, "candidates": self.board.candidates.shape[1]}

    def action_masks(self) -> np.ndarray:
        return self.board.is_open(self.lanes)

    def observe(self, lanes: np.ndarray) -> Batch:
        return self.board.observe(lanes)

    def transcript(self, infos: Sequence[Info]) -> str:
        return transcript(infos, self.dataset.catalog)

    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> Batch:
        width = self.board.candidates.shape[1]
        users = np.array(list(map(self._user, self._arriving(seeds, episodes, options), options)))
        drawn = (chance.uniform(seeds, episodes, users, "the target's place") * width).astype(int).tolist()
        places = [given.get("position", place) for given, place in zip(options, drawn, strict=True)]
        is_target = np.arange(width) == np.array([[whole_number("position", p, 0, width - 1)] for p in places])

        cases, candidates = self._cases.select(users), np.zeros(is_target.shape, np.int64)
        candidates[is_target] = cases.targets
        candidates[~is_target] = self._distractors.draw(users, width - 1, seeds, episodes).ravel()
        self._lane_users[lanes] = users
        self.board.start(lanes, cases.histories, candidates)
        return {"user": self.dataset.user_ids[users], "history": cases.histories, "candidates": candidates}

    def _user(self, user: int, options: Mapping[str, Any]) -> int:
        if not self._has_case[user]:
            raise InputError(f"user {options['user']!r} has no case: {_needs(self.board.candidates.shape[1])}")
        return user

    def _advance(self, lanes: np.ndarray, actions: Any, words: Sequence[str]) -> Steps:
        board, users = self.board, self._lane_users[lanes]
        choices = as_numbers(actions, (len(lanes),), 0, board.candidates.shape[1] - 1, True, _ACTION)
        log = board.rejected[lanes], board.reasons[lanes], board.wishes(lanes)
        proposals = Proposals(users, board.histories[lanes], board.candidates[lanes], choices, words, *log)
        verdicts = self.user_model.judge(proposals)
        accepted, reasons, wishes = self._checked(verdicts, proposals)
        board.record(lanes, choices, accepted, reasons, wishes)
        terminated = accepted | (board.played[lanes] == board.rounds)

        info = {"round": board.played[lanes], "item": proposals.items, "rationale": np.array(words, object)}
        info |= {"accepted": accepted, "reason": reasons, **verdicts.details}
        # Only the answer is paid its score, so that dragging a case out gains nothing.
        answer = terminated * np.asarray(info.get("sasrec", 0.0), np.float64)
        info["reward_verdict"] = np.where(accepted, 1, -_REJECTION_COST) + answer
        info |= {"reward_accepted": accepted.astype(np.float64)} | (
            {"reward_sasrec": answer} if "sasrec" in info else {}
        )
        targets = self._cases.targets[users]
        steps = Steps(np.zeros(len(lanes)), terminated, info, {"target": targets, "hit": info["item"] == targets})
        return steps._replace(rewards=rewards(self._reward, steps))

    def _checked(self, verdicts: Verdicts, proposals: Proposals) -> tuple[np.ndarray, np.ndarray, Wishes]:
        """Anyone's user model's verdicts, with silence for what it left out."""
        count = len(proposals.choices)
        if not isinstance(verdicts, Verdicts) or (accepted := np.asarray(verdicts.accepted)).dtype != bool:
            raise InputError("the user model must return Verdicts, with True or False as each case's accepted")
        if not isinstance(verdicts.wishes, Wishes | None):
            raise InputError("the user model's wishes must be a Wishes of arrays")
        checked_details(verdicts.details, count, _OWN_KEYS)
        reasons = np.array([""] * count if verdicts.reasons is None else verdicts.reasons, object)
        wishes = np.array(Wishes.none(count) if verdicts.wishes is None else verdicts.wishes, np.int64)
        if not accepted.shape == reasons.shape == wishes.shape[1:] == (count,):
            raise InputError("the user model must give one verdict per case, and as many reasons and wishes if any")
        if not all(isinstance(reason, str) for reason in reasons):
            raise InputError('the user model\'s reasons must be text, with "" for none')
        highest = [proposals.histories.shape[1] - 1, len(self.dataset.catalog.genre_names) - 1, 1, 1]
        if (wishes < EMPTY).any() or (highest < wishes.T).any():
            raise InputError(f"the user model's wishes (like, genre, fame, era) must be from -1 to {highest}")
        return accepted, reasons, Wishes(*wishes)


def checked_candidates(count: int) -> int:
    return whole_number("candidates", count, 2, _MAX_CANDIDATES)


def users_with_cases(dataset: Dataset, group: str, candidates: int) -> np.ndarray:
    users = dataset.users(group)
    if not len(users := users[_has_case(dataset, candidates)[users]]):
        raise InputError(f"none of the {group} users of {dataset} has a case: {_needs(candidates)}")
    return users


def _has_case(dataset: Dataset, candidates: int) -> np.ndarray:
    counts = dataset.rows.user_counts
    return (counts > SHORTEST) & (dataset.rows.n_items - counts >= candidates - 1)


def _needs(candidates: int) -> str:
    return f"that takes {SHORTEST + 1} interactions, and {candidates - 1} items that the user never had"
