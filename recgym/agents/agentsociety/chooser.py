"""The simulated user of the ranking track: which of these candidates would I take next?"""

import numpy as np

from recgym.agents.agentsociety.protocol import LLMUser, Question
from recgym.data.cases import Cases, as_histories, padded
from recgym.data.platform.tasks import Tasks
from recgym.llm import LanguageModel
from recgym.llm.titles import TitleReader
from recgym.models import SASRec
from recgym.models.choice import fit_choice
from recgym.models.dossier import Dossier
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import say

_VERSION = 1  # raise it with any change, here or to a dossier's signals, that moves a choice
_CASES = 400


class LLMChooser(LLMUser):
    """It draws from odds that rest on a dossier's signals, the SASRec reward model and the language model's reading.

    They are calibrated on the real answers to tasks of other than the evaluation users.
    """

    def __init__(self, tasks: Tasks, llm: LanguageModel) -> None:
        super().__init__()
        self.llm, self._dataset = llm, tasks.dataset
        self.reward_model = SASRec.for_cases(seed=1).fit(tasks.dataset.public)
        examples = [tasks.listed[number] for number in tasks.numbers("calibration", "training")[:_CASES]]
        questions = [Question(task.given, tasks.tool(task)) for task in examples]
        histories, candidates = self._cases(questions)
        targets = np.array([task.target for task in examples])
        true_first = np.argsort(candidates != targets[:, None], axis=1, kind="stable")

        def calibrate() -> Arrays:
            say("Calibrating the simulated user")
            signals = np.take_along_axis(self._signals(questions), true_first[..., None], axis=1)
            return {"weights": (weights := fit_choice(signals)), "priors": signals @ weights}

        key = fingerprint(_VERSION, tasks.platform.fingerprint, self.reward_model.fingerprint, candidates, targets)
        self._weights, priors = map(cached("choosing", key, calibrate).get, ("weights", "priors"))
        cases = Cases(np.array([task.user for task in examples]), histories, targets)
        ordered = np.take_along_axis(candidates, true_first, axis=1)
        self._reader = TitleReader(llm, tasks.dataset.catalog, cases, ordered, priors)
        self.fingerprint = fingerprint(key, self._reader.fingerprint)

    @property
    def about(self) -> dict[str, float]:
        """For the record of a run: the log-odds per nat by which the history makes a title likelier."""
        return {"reading_weight": round(float(self._reader.weights[0]), 3)}

    def _think(self, questions: list[Question], read: bool) -> list[str]:
        (histories, candidates), odds = self._cases(questions), self._signals(questions) @ self._weights
        luck = np.array([chance.uniform(q.key, "choice", row) for q, row in zip(questions, candidates, strict=True)])
        drawn = odds - np.log(-np.log(luck + 1e-300))
        if read:
            close = self._reader.contenders(drawn, np.ones(drawn.shape, bool))
            drawn += self._reader.correction(histories, candidates, close & (close.sum(axis=1, keepdims=True) > 1))
        return [q.task["candidate_list"][place] for q, place in zip(questions, drawn.argmax(axis=1), strict=True)]

    def _cases(self, questions: list[Question]) -> tuple[np.ndarray, np.ndarray]:
        dataset, tasks = self._dataset, [question.task for question in questions]
        histories = [padded(dataset.public.history(dataset.user_index(task["user_id"])).items) for task in tasks]
        return np.array(histories), np.array([list(map(dataset.item_index, task["candidate_list"])) for task in tasks])

    def _signals(self, questions: list[Question]) -> np.ndarray:
        histories, candidates = self._cases(questions)
        told = np.array([Dossier.of(question.tool, question.task).ask_all().signals() for question in questions])
        return np.dstack([told, self.reward_model.score(as_histories(histories), candidates)])
