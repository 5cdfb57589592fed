"""AgentCF's samples: some users' latest interactions, of which the last two are for validation and test."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from recgym.data.cases import LONGEST, Cases, Distractors
from recgym.data.dataset import PUBLIC, TEST, UNFITTED, Dataset
from recgym.data.interactions import EMPTY, Interactions
from recgym.utils import chance
from recgym.utils.checks import InputError, one_of, whole_number

SHELF = 10  # items that are ranked at once
HELD_OUT = {"validation": 2, "test": 1}  # places from a history's end
MAX_USERS = 10_000
_USERS, _LENGTH, _SHORTEST = 100, 8, 4
_FEWEST_USERS = 10


def sampled(dataset: Dataset, sample: str | None = None, size: int | None = None, length: int | None = None) -> Dataset:
    """`size` users with their last `length` interactions, and only the items in those.

    A `"sparse"` sample's users are random. A `"dense"` one grows by whoever has the largest share of public items that
    it already holds. Data that brings its own candidate lists is a sample, and keeps all its users and items.
    """
    if dataset.candidates is not None:
        if (sample, size, length) != (None, None, None):
            raise InputError("this data set is a sample with its own candidates, so leave out sample, size and length")
        return _checked(_latest(dataset, LONGEST + 1))
    dense = one_of("sample", "dense" if sample is None else sample, ("dense", "sparse")) == "dense"
    latest = _latest(dataset, whole_number("length", _LENGTH if length is None else length, _SHORTEST, LONGEST + 1))
    counts = latest.rows.user_counts
    most = min(int((counts >= _SHORTEST).sum()), MAX_USERS)
    if most < _FEWEST_USERS:
        raise InputError(f"{dataset} is too small: it needs {_FEWEST_USERS} users with {_SHORTEST} interactions")
    size = min(_USERS, most) if size is None else whole_number("size", size, _FEWEST_USERS, most)
    # Users with shorter histories are taken only as far as the others run out.
    pool = chance.shuffled(np.flatnonzero(counts >= np.sort(counts)[-size]), "sample")
    users = _overlapping(latest.public, pool, size) if dense else pool[:size]
    return _checked(_without_unused_items(latest.select(np.isin(latest.rows.users, users))))


def held_out_cases(dataset: Dataset, rows: str) -> Cases:
    """Each user's `"validation"` or `"test"` row, with all before it as the history."""
    return Cases.at(dataset.rows, dataset.rows.starts[1:] - HELD_OUT[one_of("rows", rows, HELD_OUT)])


def rivals(dataset: Dataset, users: np.ndarray, seed: int, draw: int = 0, rows: str = "test") -> np.ndarray:
    """The items that each user's held-out one is ranked against. The user has none of them.

    They are the next ones on the data's own list if it has any, and else uniform. Validation reads a list from its end.
    """
    count = SHELF - 1
    if dataset.candidates is None:
        return Distractors(dataset.rows).draw(users, count, seed, draw, "rivals", rows)
    listed = dataset.candidates[users, :: 1 if rows == "test" else -1]
    usable = (listed != EMPTY) & ~dataset.rows.holds(users[:, None], listed)
    if (short := usable.sum(axis=1) < count * (draw + 1)).any():
        user, found = dataset.user_ids[users[short][0]], usable[short][0].sum()
        raise InputError(f"user {user} has {found} new items on its list, enough for {found // count} draw(s)")
    places = np.argsort(~usable, axis=1, kind="stable")[:, count * draw : count * (draw + 1)]
    return np.take_along_axis(listed, places, axis=1)


def _latest(dataset: Dataset, length: int) -> Dataset:
    dataset = dataset.in_order()
    from_end = dataset.rows.user_counts[dataset.rows.users] - dataset.rows.places()
    views = np.select([from_end == HELD_OUT["test"], from_end == HELD_OUT["validation"]], [TEST, UNFITTED], PUBLIC)
    return replace(dataset, views=views.astype(np.int8), groups=None).select(from_end <= length)


def _overlapping(public: Interactions, pool: np.ndarray, size: int) -> np.ndarray:
    """Ties go to the user with the more popular items, which also settles who is first."""
    shares = public.matrix(1 / public.user_counts[public.users])[pool]
    scores = shares @ (public.item_counts / public.item_counts.max()) * 1e-3
    by_item, held, chosen = sparse.csc_array(shares), np.zeros(public.n_items, bool), []
    for _ in range(size):
        chosen.append(place := scores.argmax())
        items = public.history(pool[place]).items
        scores += by_item[:, items[~held[items]]].sum(axis=1)
        scores[place], held[items] = -np.inf, True
    return pool[chosen]


def _without_unused_items(dataset: Dataset) -> Dataset:
    items, renumbered = np.unique(dataset.rows.items, return_inverse=True)
    rows = replace(dataset.rows, items=renumbered, catalog=dataset.catalog.select(items))
    return replace(dataset, item_ids=dataset.item_ids[items], rows=rows)


def _checked(sample: Dataset) -> Dataset:
    counts = sample.rows.user_counts
    if not _FEWEST_USERS <= len(counts) <= MAX_USERS:
        raise InputError(f"a sample has {_FEWEST_USERS} to {MAX_USERS:,} users; got {len(counts):,}")
    if counts.min() < _SHORTEST:
        raise InputError(f"user {sample.user_ids[counts.argmin()]} has fewer than {_SHORTEST} interactions")
    if sample.rows.n_items - counts.max() < SHELF:
        raise InputError(f'the sample, {sample}, has too few items to rank; try a larger size or sample="sparse"')
    return sample
