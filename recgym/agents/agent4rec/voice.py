"""Text for display, generated on request. It changes no outcome, and is dropped where it strays from what happened."""

import re
from collections.abc import Iterable
from functools import cached_property

from recgym.agents.agent4rec import wording
from recgym.agents.agent4rec.dynamics import Cause
from recgym.agents.agent4rec.visit import Visit
from recgym.agents.tone import tones
from recgym.data import Catalog
from recgym.llm import LanguageModel, load_embedder

_FEELING_TOKENS = 32
_ANSWER_TOKENS = 64
_RECALLED = 5
_SAME_QUESTION = 0.55  # cosine similarity
_SENTENCE = re.compile(r"\S.*?[.!?](?=\s|$)")
_NAME = re.compile(r"""(?<=\s)["“‘'(*]*(?!I\b)[A-Z]|["“*]""")  # noqa: RUF001


class Voice:
    def __init__(self, llm: LanguageModel, catalog: Catalog) -> None:
        self._llm, self._catalog = llm, catalog

    def feelings(self, visit: Visit) -> list[str]:
        """The last page's feelings, with those about watched films put in the model's words."""
        outcomes = visit.pages[-1]
        feelings = [outcome.feeling for outcome in outcomes]
        slots = [slot for slot, outcome in enumerate(outcomes) if outcome.stars not in (0, 3)]
        chats = [wording.elaboration(self._catalog, outcomes[slot].item, outcomes[slot].stars) for slot in slots]
        for slot, chat, reply in zip(slots, chats, self._llm.generate(chats, _FEELING_TOKENS), strict=True):
            for ending in self._safe_sentences(f"it was{reply}", [outcomes[slot].item])[:1]:
                if ending.startswith("it was") and self._agrees(ending, pleased=outcomes[slot].stars > 3):
                    feelings[slot] = chat.opening + ending.removeprefix("it was")
        return feelings

    def answer(self, visit: Visit, question: str) -> str:
        """What the record says, if it covers the question. Otherwise the model's answer from the user's memories."""
        if named := [o.feeling for o in visit.outcomes if _mention(self._catalog.titles[o.item]).search(question)]:
            return " ".join(dict.fromkeys(named))
        if any(title in question[1:] and _mention(title).search(question, 1) for title in self._distinct_titles):
            return wording.not_shown(self._catalog)
        cue = load_embedder().embed([question])[0]
        closeness = {
            topic: (load_embedder().embed(asked) @ cue).max() for topic, asked in wording.topics(self._catalog).items()
        }
        topic = max(closeness, key=closeness.__getitem__)
        if closeness[topic] >= _SAME_QUESTION:
            return self._record(visit, topic)
        review = self._record(visit, "review")
        chat = wording.question(visit.persona, self._catalog, [*visit.recall(cue, _RECALLED), review], question)
        reply = chat.opening + self._llm.generate([chat], _ANSWER_TOKENS)[0]
        # Given the title of a skipped film, small models claim to have watched it.
        answer = " ".join(self._safe_sentences(reply, [o.item for o in visit.outcomes if o.stars]))
        return answer if answer and (not visit.pages or self._agrees(answer, visit.look_back()[0] > 5)) else review

    def _record(self, visit: Visit, topic: str) -> str:
        if topic == "taste" or not visit.pages:
            return wording.persona(visit.persona, self._catalog, titled=False)
        watched = sorted((outcome for outcome in visit.outcomes if outcome.stars), key=lambda outcome: -outcome.stars)
        films = [(self._catalog.titles[outcome.item], outcome.stars) for outcome in watched]
        return {
            "leaving": wording.farewell(
                self._catalog, Cause(visit.interview.left_because) if visit.interview else None
            ),
            "best and worst": wording.best_and_worst(self._catalog, films),
            "watched": wording.watched(self._catalog, films),
            "review": visit.look_back()[2],
        }[topic]

    def _agrees(self, text: str, pleased: bool) -> bool:
        return bool(tones(self._llm, [text])[0] > 0) == pleased

    def _safe_sentences(self, text: str, items: Iterable[int]) -> list[str]:
        """The complete sentences before the first one that names anything but genres and the given items."""
        names = sorted({*(self._catalog.titles[item] for item in items), *self._catalog.genre_names}, key=len)
        masked = text
        for name in reversed(names):
            masked = _mention(name).sub(lambda match: "x" * len(match[0]), masked)
        sentences = []
        for sentence in _SENTENCE.finditer(masked):
            if _NAME.search(sentence[0]) or re.split(r"\W", sentence[0])[0] in self._distinct_titles:
                break
            sentences.append(text[sentence.start() : sentence.end()])
        return sentences

    @cached_property
    def _distinct_titles(self) -> set[str]:
        return {title for title in self._catalog.titles if len(title) > 2}  # not "I", "It" or "Up"


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf'["*]*(?<!\w){re.escape(name)}(?!\w)["*]*')
