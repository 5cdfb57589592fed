"""Fitting the distilled user to the LLM user's reactions, and measuring how far the two differ."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from recgym.agents.agent4rec.distilled import FATES, DistilledUser, Network, page_number
from recgym.agents.agent4rec.protocol import Arrival, Pages, Reactions, UserModel
from recgym.agents.agent4rec.skips import SKIPS
from recgym.agents.agent4rec.user import LLMUser
from recgym.agents.calibration import STARS
from recgym.models.weights import load_weights, own_random_state, part, prefixed, weights_of
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.estimates import Estimate, statistic_of
from recgym.utils.progress import progress, say

_VERSION = 1  # of the features and their fitting
_USERS = 480  # at most; a fifth of them only measure the gap
_USERS_AT_ONCE = 64
_REPLAYS = 6  # visits per user, with the same items in another order: the language model scores them only once
_NOISES = (0.5, 1.0, 1.5, 2.5, 4.0, 100.0)  # added to the reward model's odds, to rank as good and bad recommenders do
_REPEAT_SHARE = 0.3  # of the replays, in which items may recur
_STEPS, _BATCH = 4000, 512


def distil(teacher: LLMUser, pages: int, page_size: int) -> DistilledUser:
    """The teacher's copy for visits of this shape, from the cache if it was fitted before."""
    with own_random_state(0):
        student = DistilledUser(teacher)
        key = fingerprint(_VERSION, teacher.fingerprint, pages, page_size)
        fitted = cached("distilled", key, lambda: _fit(student, pages, page_size))
    load_weights(student.slot_network, part(fitted, "slot"))
    load_weights(student.page_network, part(fitted, "page"))
    student.gap = Estimate(*fitted["gap"].tolist())
    say(student.note)
    return student


def _fit(student: DistilledUser, pages: int, page_size: int) -> Arrays:
    users = student.teacher.grounding.dataset.users("training")[:_USERS]
    checked, fitted = np.split(users, [len(users) // 5])
    examples: dict[str, list[np.ndarray]] = defaultdict(list)
    with progress("Distilling the LLM user", len(users) * _REPLAYS) as advance:
        for batch, seed, slates in _plans(student, fitted, pages, page_size):
            _observe(student, batch, seed, slates, examples)
            advance(len(batch))
        data = {name: torch.tensor(np.concatenate(arrays), dtype=torch.float32) for name, arrays in examples.items()}
        _train(student.slot_network, data["slot inputs"], data["slot targets"], _slot_loss)
        _train(student.page_network, data["page inputs"], data["page targets"], _page_loss)

        models: list[UserModel] = [student, student.teacher]
        watched = np.zeros((2, student.teacher.grounding.rows.n_users))
        for batch, seed, slates in _plans(student, checked, pages, page_size):
            for total, model in zip(watched, models, strict=True):
                for lanes, _, _, reactions in _browse(model, batch, seed, slates):
                    total[batch[lanes]] += (reactions.ratings > 0).sum(axis=1)
            advance(len(batch))
    copy, original = watched[:, checked]
    gap = statistic_of(lambda kept: copy[kept].sum() / max(original[kept].sum(), 1) - 1, len(checked))
    networks = {"slot": weights_of(student.slot_network), "page": weights_of(student.page_network)}
    return prefixed(networks) | {"gap": np.array(gap)}


def _plans(
    student: DistilledUser, users: np.ndarray, pages: int, page_size: int
) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Batches of users, each several times, with a seed and the pages to show them: users x pages x slots."""
    rng, public, slots = np.random.default_rng(0), student.teacher.grounding.dataset.public, pages * page_size
    for start in range(0, len(users), _USERS_AT_ONCE):
        batch, lists = users[start : start + _USERS_AT_ONCE], []
        for user in batch:
            scores = student.log_odds[user] + rng.choice(_NOISES) * rng.standard_normal(public.n_items)
            scores[public.history(user).items] = -np.inf
            lists.append(np.resize(np.argsort(-scores), slots))
        for seed in range(_REPLAYS):
            orders = [rng.choice(items, slots, replace=rng.random() < _REPEAT_SHARE) for items in lists]
            yield batch, seed, np.reshape(orders, (len(batch), pages, page_size))


def _browse(
    model: UserModel, users: np.ndarray, seed: int, slates: np.ndarray
) -> Iterator[tuple[np.ndarray, list[Any], Pages, Reactions]]:
    """Show the slates until all have left. Yields who is still there, their states, their pages and reactions."""
    visits = model.arrive([Arrival(user, seed, 0) for user in users.tolist()])
    flat = slates.reshape(len(users), -1)
    fresh = ~np.tril(flat[:, :, None] == flat[:, None, :], -1).any(axis=2).reshape(slates.shape)
    lanes, shown, ratings = np.arange(len(users)), np.full_like(slates, -1), np.zeros_like(slates)
    for turn in range(slates.shape[1]):
        last = np.full(len(lanes), turn + 1 == slates.shape[1])
        pages = Pages(slates[lanes, turn], fresh[lanes, turn], last, shown[lanes], ratings[lanes])
        present = [visits[lane] for lane in lanes]
        reactions = model.react(present, pages)
        yield lanes, present, pages, reactions
        shown[lanes, turn], ratings[lanes, turn] = pages.items, reactions.ratings
        if not len(lanes := lanes[~reactions.leaves]):
            return


def _observe(
    student: DistilledUser, users: np.ndarray, seed: int, slates: np.ndarray, examples: dict[str, list[np.ndarray]]
) -> None:
    """Add the teacher's visits to the examples. Its probabilities are the targets, so that few are needed."""
    mood, totals = np.zeros(len(users)), np.zeros((len(users), FATES))
    for lanes, visits, pages, reactions in _browse(student.teacher, users, seed, slates):
        told = reactions.details
        slot_targets = np.dstack(
            [
                told["align_probability"],
                told["watch_probability"],
                told["aligned"] & pages.fresh,
                told["rating_probabilities"],
            ]
        )
        fates = [[o.stars - 1 if o.stars else len(STARS) + SKIPS.index(o.cause) for o in v.pages[-1]] for v in visits]
        shares = np.eye(FATES)[fates].mean(axis=1)
        totals[lanes] += shares
        satisfaction = [visit.look_back()[0] for visit in visits]
        page_inputs = student.page_features(users[lanes], page_number(pages), mood[lanes], shares, totals[lanes])
        examples["slot inputs"].append(np.concatenate(student.slot_features(users[lanes], pages)))
        examples["slot targets"].append(np.concatenate(slot_targets))
        examples["page inputs"].append(page_inputs)
        examples["page targets"].append(np.column_stack([told["mood"], told["exit_probability"], satisfaction]))
        mood[lanes] = told["mood"]


def _slot_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    fits = functional.binary_cross_entropy_with_logits(outputs[:, 0], targets[:, 0])
    watches = functional.binary_cross_entropy_with_logits(outputs[:, 1], targets[:, 1], weight=targets[:, 2])
    return fits + watches + functional.cross_entropy(outputs[:, 2:], targets[:, 3:])


def _page_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    leaves = functional.binary_cross_entropy_with_logits(outputs[:, 1], targets[:, 1])
    mood, satisfaction = (functional.mse_loss(outputs[:, column], targets[:, column]) for column in (0, 2))
    return leaves + mood + satisfaction / 25


@torch.enable_grad()
def _train(
    network: Network,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
) -> None:
    network.centre, network.spread = inputs.mean(dim=0), inputs.std(dim=0).clamp(min=0.1)
    optimizer = torch.optim.Adam(network.parameters(), 0.01, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
    for batch in torch.randint(len(inputs), (_STEPS, _BATCH)):
        optimizer.zero_grad()
        loss(network(inputs[batch]), targets[batch]).backward()
        optimizer.step()
        schedule.step()
