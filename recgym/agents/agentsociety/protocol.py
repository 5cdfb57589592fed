"""What passes between the environment and a user model. The real ground truth never does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from recgym.data.platform import InteractionTool
from recgym.data.platform.records import Record
from recgym.llm import LanguageModel
from recgym.utils.cache import fingerprint


class Question(NamedTuple):
    task: Record  # in the challenge's form
    tool: InteractionTool

    @property
    def key(self) -> str:
        return " ".join([self.task["user_id"], *sorted(self.task.get("candidate_list") or [self.task["item_id"]])])


@runtime_checkable
class UserModel(Protocol):
    """Any object with this method can be passed as `user_model`."""

    def answer(self, questions: Sequence[Question]) -> Sequence[Any]:
        """For each, a dict with `stars` and `review`, or the id of one candidate."""


class LLMUser(ABC):
    """A `UserModel`. Like any ground truth, its answer to a task is always the same."""

    llm: LanguageModel
    fingerprint: str

    def __init__(self) -> None:
        self._answers: dict[tuple[str, bool], Any] = {}

    def answer(self, questions: Sequence[Question], read: bool = True) -> list[Any]:
        if new := {question.key: question for question in questions if (question.key, read) not in self._answers}:
            self._answers.update(zip([(key, read) for key in new], self._think(list(new.values()), read), strict=True))
        return [self._answers[question.key, read] for question in questions]

    @abstractmethod
    def _think(self, questions: list[Question], read: bool) -> list[Any]:
        """Unless it may `read`, without the language model."""


class DistilledUser:
    note = "The distilled user has no language model: it chooses by the log alone, and writes stock sentences."

    def __init__(self, teacher: LLMUser) -> None:
        self.teacher, self.fingerprint = teacher, fingerprint("distilled", teacher.fingerprint)

    def answer(self, questions: Sequence[Question]) -> list[Any]:
        return self.teacher.answer(questions, read=False)
