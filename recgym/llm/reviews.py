"""The challenge's three measures of how far two reviews are apart: in sentiment, emotion and topic."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from nltk.sentiment import vader
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from recgym.llm.embedding import Embedder
from recgym.llm.loading import pretrained
from recgym.utils.checks import InputError, one_line
from recgym.utils.progress import say

EMOTION_MODEL, TOPIC_MODEL = "cardiffnlp/twitter-roberta-base-emotion", "sentence-transformers/paraphrase-MiniLM-L6-v2"
STAND_IN = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english"  # for the emotion model, where that can't be had
)
_EMOTION_CHARACTERS, _MAX_TOKENS, _BATCH = 300, 512, 16
_REMEMBERED_TEXTS = 20_000


class _Vader(vader.SentimentIntensityAnalyzer):
    """NLTK's rules, as in the challenge, with the lexicon from VADER's own package: NLTK would download its copy."""

    def __init__(self) -> None:
        self.lexicon, self.constants = SentimentIntensityAnalyzer().lexicon, vader.VaderConstants()


class ReviewMeasures:
    def __init__(self, emotion_model: str, topic_model: str) -> None:
        self.models = {"emotion_model": emotion_model, "topic_model": topic_model}
        cpu = torch.device("cpu"), torch.float32
        self._classifier, self._tokenizer = pretrained("AutoModelForSequenceClassification", emotion_model, *cpu)
        self._topics, self._vader = Embedder(*pretrained("AutoModel", topic_model, *cpu)), _Vader()
        self._feelings: LRUCache[str, np.ndarray] = LRUCache(_REMEMBERED_TEXTS)

    @property
    def note(self) -> str:
        others = [name for name in self.models.values() if name not in (EMOTION_MODEL, TOPIC_MODEL)]
        scored = f"Reviews are scored with {' and '.join(others)}"
        return f"{scored}, so review and overall are not comparable with the challenge's figures." if others else ""

    def errors(self, texts: Sequence[str], truths: Sequence[str]) -> np.ndarray:
        """Pairs x (sentiment, emotion, topic), each from 0 to 1."""
        gaps = np.abs(self._felt(texts) - self._felt(truths))
        topic = 1 - np.vecdot(self._topics.embed(texts), self._topics.embed(truths))
        return np.column_stack([gaps[:, 0] / 2, gaps[:, 1:].mean(axis=1), topic / 2]).clip(0, 1)

    def _felt(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's VADER compound score, and then its probability of each emotion."""
        known = {text: self._feelings[text] for text in texts if text in self._feelings}
        new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            compounds = [self._vader.polarity_scores(text)["compound"] for text in batch]
            known.update(zip(batch, np.column_stack([compounds, self._emotions(batch)]), strict=True))
        self._feelings.update(known)
        return np.array([known[text] for text in texts])

    @torch.inference_mode()
    def _emotions(self, texts: list[str]) -> np.ndarray:
        cut = [text[:_EMOTION_CHARACTERS] for text in texts]
        inputs = self._tokenizer(cut, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        return self._classifier(inputs["input_ids"], attention_mask=inputs["attention_mask"]).logits.softmax(1).numpy()

    def __reduce__(self) -> tuple:
        return load_measures, tuple(self.models.values())

    def __deepcopy__(self, memo: dict[int, Any]) -> "ReviewMeasures":
        return self  # loaded models serve the whole process


@cache
def load_measures(emotion_model: str | None = None, topic_model: str | None = None) -> ReviewMeasures:
    """The official models by default. With any other, the measures say so in their `note`."""
    try:
        measures = ReviewMeasures(emotion_model or EMOTION_MODEL, topic_model or TOPIC_MODEL)
    except InputError as error:
        if emotion_model or EMOTION_MODEL not in str(error):
            raise
        say(f"{EMOTION_MODEL} cannot be had on this machine: {one_line(error.__cause__)[:200]}")
        measures = ReviewMeasures(STAND_IN, topic_model or TOPIC_MODEL)
    if measures.note:
        say(measures.note)
    return measures
