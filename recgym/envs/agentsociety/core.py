"""The challenge for a batch of tasks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
import numpy as np

from recgym.agents.agentsociety import DistilledUser, Question, UserModel
from recgym.data import load_dataset
from recgym.data.platform import BudgetError
from recgym.data.platform.task_files import RANK
from recgym.data.platform.tasks import GROUPS, Tasks
from recgym.data.sources import Source
from recgym.envs.agentsociety.origin import Origin
from recgym.envs.agentsociety.sitting import Findings, Sitting
from recgym.envs.agentsociety.tracks import MalformedError, RankTrack, ReviewTrack, Track
from recgym.envs.agentsociety.transcript import transcript
from recgym.envs.core import Batch, Core, Info, Steps, as_numbers, built_in_user, checked_base
from recgym.envs.rewards import Reward, checked_reward, rewards
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.utils import chance
from recgym.utils.checks import InputError, one_of, whole_number

REAL_SHARE = 0.6  # of the challenge's final score


@dataclass(frozen=True)
class Answer:
    """What an agent returned, or why it returned nothing."""

    value: Any = None
    failure: str = ""


class ChallengeCore(Core):
    """The arguments are those of `gym.make`; docs/agentsociety.md describes them."""

    track_class: ClassVar[type[Track]]
    option_names = ("user", "task")

    def __init__(
        self,
        lanes: int,
        *,
        data: Source | None = None,
        tasks: str | os.PathLike[str] | Tasks | None = None,
        users: str = "training",
        llm: str | os.PathLike[str] | LanguageModel = DEFAULT_LLM,
        device: str | None = None,
        dtype: str | None = None,
        user_model: str | UserModel | None = "llm",
        reward: Reward | None = None,
        budget: int = 1000,
        timeout: int = 60,
        emotion_model: str | None = None,
        topic_model: str | None = None,
        base: Origin | None = None,
    ) -> None:
        super().__init__(lanes)
        # Arguments are checked before anything slow starts.
        metrics, kind = self.track_class.metrics, self.track_class.kind
        others = [] if user_model is None else [f"{truth}_{m}" for truth in ("simulated", "mixed") for m in metrics]
        self.metrics = [*metrics, *others]
        self._reward = checked_reward(metrics[-1] if reward is None else reward, self.metrics)
        self.budget, self.timeout = whole_number("budget", budget, 1, 10**9), whole_number("timeout", timeout, 1, 10**6)
        built_in = None if user_model is None else built_in_user(user_model, UserModel, ["llm"], True)
        checked_base(base, Origin)
        one_of("users", users, [*GROUPS, "all"])
        if kind == RANK and (emotion_model or topic_model):
            raise InputError("emotion_model and topic_model score reviews, and this environment has none")

        self.tasks = tasks if isinstance(tasks, Tasks) else Tasks.of(load_dataset(data), kind, tasks)
        self.dataset, self.users = self.tasks.dataset, self.tasks.numbers(users)  # episodes are drawn among tasks
        self.track: Track = RankTrack() if kind == RANK else ReviewTrack(emotion_model, topic_model)
        self.user_model: Any = user_model
        if built_in:
            teacher = self.track.user_class(self.tasks, load_llm(llm, device, dtype))
            self.user_model = DistilledUser(teacher) if built_in == "distilled" else teacher
        self.base = base or Origin(self.dataset.catalog, self.dataset.public.fingerprint)
        self.observation_space, self.action_space = self.track.spaces()
        self._findings, self._sittings = Findings(self.tasks, self.track), dict[int, Sitting]()
        self._task_of = {task.user: number for number, task in reversed(list(enumerate(self.tasks.listed)))}

    @property
    def shape(self) -> dict[str, int]:
        return {"budget": self.budget}

    def sitting(self, lane: int) -> Sitting:
        if lane not in self._sittings:
            raise gymnasium.error.ResetNeeded("there is no task before reset()")
        return self._sittings[lane]

    def action_masks(self) -> np.ndarray:
        return ~np.array([self.sitting(lane).used for lane in self.lanes.tolist()])

    def observe(self, lanes: np.ndarray) -> Batch:
        sittings = list(map(self.sitting, lanes))
        found = [self._findings(sitting)[0] for sitting in sittings]
        observations = {name: np.array([each[name] for each in found]) for name in self.track.features}
        if self.track.kind == RANK:
            orders = np.array([sitting.order for sitting in sittings])
            observations = {name: np.take_along_axis(values, orders, axis=1) for name, values in observations.items()}
        left = np.array([[max(1 - sitting.tool.calls / self.budget, 0)] for sitting in sittings], np.float32)
        return observations | {"used": np.array([s.used for s in sittings], np.float32), "calls_left": left}

    def transcript(self, infos: Sequence[Info]) -> str:
        return transcript(infos, self.dataset, self.metrics)

    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> Batch:
        numbers, slots = list(map(self._number, self._drawn_users(seeds, episodes), options)), self.track.options
        tasks, shown = [self.tasks.listed[number] for number in numbers], []
        for lane, seed, episode, number, task in zip(lanes, seeds, episodes, numbers, tasks, strict=True):
            shuffled = self.track.kind == RANK
            order = chance.shuffled(np.arange(slots), seed, episode, number) if shuffled else np.arange(slots)
            used = np.zeros(len(self.track.queries) + slots, bool)
            self._sittings[lane] = Sitting(number, seed, task, self.tasks.tool(task, self.budget), order, used)
            shown.append(task.items[order] if shuffled else task.items)
        users = self.dataset.user_ids[[task.user for task in tasks]]
        return {"user": users, "task": np.array(numbers), "items": np.array(shown)}

    def _number(self, drawn: int, options: Mapping[str, Any]) -> int:
        if "task" in options:
            return whole_number("task", options["task"], 0, len(self.tasks.listed) - 1)
        if "user" in options and (user := self.dataset.user_index(options["user"])) not in self._task_of:
            raise InputError(f"user {options['user']!r} has no task")
        return self._task_of[user] if "user" in options else drawn

    def _advance(self, lanes: np.ndarray, actions: Any, words: Sequence[str]) -> Steps:
        sittings, checked = list(map(self.sitting, lanes)), self._checked(actions, len(lanes))
        said, answers = zip(*map(self._act, sittings, checked), strict=True)
        ended = np.array([answer is not None for answer in answers])
        closing = {
            name: np.full(len(lanes), None, object) for name in ("answer", "failure", "truth", "simulated_truth")
        }
        scores = np.zeros((len(lanes), len(self.metrics)))
        if ended.any():
            places = np.flatnonzero(ended)
            tasks, given = [sittings[place].task for place in places], [answers[place] for place in places]
            truths = {"truth": [task.truth for task in tasks]}
            if self.user_model is not None:
                truths["simulated_truth"] = self._simulated([Question(t.given, self.tasks.tool(t)) for t in tasks])
            scores[places] = self._scores(given, list(truths.values()))
            outcomes = {"answer": [a.value for a in given], "failure": [a.failure for a in given], **truths}
            for name, values in outcomes.items():
                for place, value in zip(places, values, strict=True):
                    closing[name][place] = dict(value) if isinstance(value, dict) else value
        info = {"action": np.array(said, object), "calls": np.array([sitting.tool.calls for sitting in sittings])}
        info |= {f"reward_{name}": column.copy() for name, column in zip(self.metrics, scores.T, strict=True)}
        steps = Steps(np.zeros(len(lanes)), ended, info, closing)
        return steps._replace(rewards=rewards(self._reward, steps))

    def _checked(self, actions: Any, count: int) -> list[Answer | int]:
        """A dict or a list is an answer in the challenge's form, and anything else a numeric action."""
        given = [Answer(a) if isinstance(a, Mapping | list) else a for a in actions]
        numbers = [0 if isinstance(action, Answer) else action for action in given]
        last, what = len(self.track.queries) + self.track.options - 1, "an answer in the challenge's form, or a number"
        indices = as_numbers(numbers, (count,), 0, last, True, what).tolist()
        return [action if isinstance(action, Answer) else index for action, index in zip(given, indices, strict=True)]

    def _act(self, sitting: Sitting, action: Answer | int) -> tuple[str, Answer | None]:
        """What the action was, and the checked answer if it ends the episode."""
        track, task = self.track, sitting.task
        try:
            if isinstance(action, Answer):
                sitting.tool.spend(0)  # an agent that caught the error is over its budget all the same
                return "answers", action if action.failure else Answer(track.checked(action.value, task.given))
            repeated, (_, calls), option = sitting.used[action], self._findings(sitting), action - len(track.queries)
            sitting.used[action] = True
            if option < 0 and not repeated:
                try:
                    sitting.tool.spend(self._findings(sitting)[1] - calls)
                except BudgetError as error:
                    sitting.used[action] = False
                    return "asks for too much", Answer(failure=str(error))
                return f"asks for {list(track.queries)[action]}", None
            sitting.picks.append(None if repeated else int(sitting.order[option]))
            if len(sitting.picks) < track.picks:
                return "repeats itself" if repeated else "picks", None
            return "answers", Answer(track.picked(sitting.picks, task.given, self.dataset.titles[task.items[0]]))
        except BudgetError as error:
            return "answers", Answer(failure=str(error))
        except (ValueError, OverflowError) as error:
            return "answers", Answer(failure=f"malformed: {error}")

    def _simulated(self, questions: list[Question]) -> list[Any]:
        """Anyone's user model's answers, checked."""
        truths = self.user_model.answer(questions)
        if not isinstance(truths, Sequence | np.ndarray) or len(truths) != len(questions):
            raise InputError("the user model must return a list with one answer per question")
        try:
            return [self.track.checked_truth(truth, q.task) for truth, q in zip(truths, questions, strict=True)]
        except MalformedError as error:
            raise InputError(f"the user model's answer is malformed: {error}") from error

    def _scores(self, answers: list[Answer], truths: list[list[Any]]) -> np.ndarray:
        """Against the real truth, then any simulated one and their mix. A failure scores zero."""
        valid = [place for place, answer in enumerate(answers) if not answer.failure]
        scores = np.zeros((len(truths), len(answers), len(self.track.metrics)))
        for table, truth in zip(scores, truths, strict=True) if valid else ():
            table[valid] = self.track.scores(
                [answers[place].value for place in valid], [truth[place] for place in valid]
            )
        mixed = [REAL_SHARE * scores[0] + (1 - REAL_SHARE) * simulated for simulated in scores[1:]]
        return np.hstack([*scores, *mixed])


class ReviewCore(ChallengeCore):
    family, track_class = "AgentSociety-Review", ReviewTrack


class RankCore(ChallengeCore):
    family, track_class = "AgentSociety-Rank", RankTrack
