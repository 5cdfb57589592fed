"""The memories of items that nobody has adopted yet."""

import faiss
import numpy as np

from recgym.data import Catalog
from recgym.llm import LanguageModel, Query
from recgym.memory.society import wording
from recgym.memory.society.agents import FANS, ItemAgent, UserAgent
from recgym.memory.society.lexicon import Lexicon
from recgym.memory.society.society import Society
from recgym.memory.society.wording import MOODS, Description, phrase
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import progress
from recgym.utils.vectors import standardised

_GENRES, _MOODS = 5, 3  # among an item's traits, at most
_ITEMS_AT_ONCE = 48
_IMAGINED = 0.01  # the weight of an imagined fan; a real one has 1
_IMAGINED_FAVOURITES = 11


def described(catalog: Catalog, llm: LanguageModel) -> list[Description]:
    """Each item's title and traits: its rarest genres, its decade, and the moods that the language model gives it."""
    questions = [wording.mood_question(catalog, item) for item in range(len(catalog))]
    odds = cached("moods", fingerprint(llm.fingerprint, questions, MOODS), lambda: _mood_odds(llm, questions))["odds"]
    # A mood suits an item as far as it is likelier there than for other items.
    moods = np.argsort(-standardised(standardised(odds).T).T, axis=1)[:, :_MOODS]
    holders = dict(zip(catalog.genre_names, catalog.genres.sum(axis=0), strict=True))
    descriptions = []
    for item, (title, year) in enumerate(zip(catalog.titles, catalog.years, strict=True)):
        genres = sorted(catalog.genres_of(item), key=holders.__getitem__)[:_GENRES]
        traits = [*genres, *([] if np.isnan(year) else [wording.decade(year)]), *(MOODS[mood] for mood in moods[item])]
        descriptions.append(Description(phrase(title), tuple(dict.fromkeys(map(phrase, traits)))))
    return descriptions


def with_imagined_fans(descriptions: list[Description], lexicon: Lexicon) -> list[ItemAgent]:
    """Each item starts as if adopted by a fan of the items most like it, whom any real adopter outvotes."""
    vectors = np.array(list(map(lexicon, descriptions)))
    agents = []
    for item, nearest in zip(descriptions, faiss.knn(vectors, vectors, min(2 * FANS, len(vectors)))[1], strict=True):
        others = [descriptions[other] for other in nearest if descriptions[other].title != item.title]
        agent, fan = ItemAgent(item, {}), UserAgent()
        for other in reversed(others[:_IMAGINED_FAVOURITES]):
            fan = fan.reflecting(other).having(other.title, fan.memory)
        leads = tuple(other.title for other in others[_IMAGINED_FAVOURITES:])
        agents.append(agent.adopted(fan.memory._replace(leads=leads), _IMAGINED))
    return agents


def consulted(society: Society) -> Society:
    """Each item without an adopter takes the fans of the adopted item most like it.

    Real fans' tastes differ from imagined ones, which would otherwise mark the items of the training rows.
    """
    adopted, fork = np.unique([pair.taken for pair in society.pairs]), society.fork()
    if not len(adopted):
        return fork
    own = np.array([society.lexicon(item.memory._replace(fans=())) for item in society.items])
    cold = np.setdiff1d(np.arange(len(own)), adopted)
    for item, nearest in zip(cold, faiss.knn(own[cold], own[adopted], 1)[1][:, 0], strict=True):
        fork.items[item] = society.items[item].borrowing(society.items[adopted[nearest]], _IMAGINED)
    return fork


def _mood_odds(llm: LanguageModel, questions: list[tuple[str, str]]) -> Arrays:
    scores = []
    with progress("Describing the items", len(questions)) as advance:
        for start in range(0, len(questions), _ITEMS_AT_ONCE):
            batch = questions[start : start + _ITEMS_AT_ONCE]
            scores.append(llm.score([Query(*question, f" {mood}") for question in batch for mood in MOODS]))
            advance(len(batch))
    return {"odds": np.concatenate(scores).reshape(len(questions), len(MOODS))}
