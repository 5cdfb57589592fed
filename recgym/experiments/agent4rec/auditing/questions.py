"""What the audit asks a user model about, and the asking. It goes through the environment, like any page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recgym.data import Dataset
from recgym.envs.core import Batch
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.utils import chance

LIST_LENGTH = 20  # Agent4Rec's lists, at every ratio of real to unrated items
_REAL, _UNRATED = 10, 18  # enough for such a list at 1:1 and at 1:9


class Sample(NamedTuple):
    """Items, or a number about each of them, for one user."""

    real: np.ndarray  # from the user's test rows
    unrated: np.ndarray  # drawn uniformly from those that the user never had
    matched: np.ndarray  # for each real item, an unrated one that is as popular

    def filled(self, values: np.ndarray) -> "Sample":
        """Values in the order of `np.concatenate(self)`, cut into the same parts."""
        return Sample(*np.split(values, np.cumsum([len(self.real), len(self.unrated)])))


def draw_samples(dataset: Dataset, users: np.ndarray, seed: int) -> dict[int, Sample]:
    """Samples of items that the known rows hold, for the users who have both real and unrated ones."""
    counts, samples = dataset.known.item_counts, {}
    warm = np.flatnonzero(counts)
    for user in users.tolist():
        tested = dataset.test.history(user).items
        unrated = chance.shuffled(np.setdiff1d(warm, dataset.rows.history(user).items), seed, "audit", user)
        real = chance.shuffled(tested[counts[tested] > 0], seed, "audit", user)[: min(_REAL, len(unrated))]
        distances, matched = np.abs(counts[unrated] - counts[real, None]).astype(float), []
        for row in distances:
            matched.append(row.argmin())
            distances[:, matched[-1]] = np.inf
        if len(real):
            samples[user] = Sample(real, unrated[:_UNRATED], unrated[matched])
    return samples


def first_pages(simulation: PageSimulation, users: np.ndarray, pages: np.ndarray) -> Batch:
    """The info of each page, shown as the first of a new visit."""
    core, infos = simulation.core, []
    for start in range(0, len(users), len(core.lanes)):
        batch = slice(start, start + len(core.lanes))
        options = [{"user": user} for user in core.dataset.user_ids[users[batch]]]
        lanes = core.lanes[: len(options)]
        core.reset(lanes, [simulation.seed] * len(lanes), options)
        infos.append(core.step(lanes, pages[batch]).info)
    info = {name: np.concatenate([info[name] for info in infos]) for name in infos[0]}
    # A user model need not report a probability. Watching stands in for it, except where a stale item rules that out.
    return {"align_probability": np.where(info["fresh"], info["watched"], np.nan)} | info


def ask(simulation: PageSimulation, users: Sequence[int], items: Sequence[np.ndarray], key: str) -> list[np.ndarray]:
    """A per-slot key of the info for each user's items, over as many first pages as they fill; empty if absent."""
    size = simulation.core.board.page_size
    pages = [np.resize(own, (-(-len(own) // size), size)) for own in items]
    counts = list(map(len, pages))
    info = first_pages(simulation, np.repeat(users, counts), np.concatenate(pages))
    if key not in info:
        return []
    parts = np.split(info[key], np.cumsum(counts)[:-1])
    return [np.concatenate(part)[: len(own)] for part, own in zip(parts, items, strict=True)]
