"""Run policies on the same users with the same luck."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recgym.data import Dataset, load_dataset
from recgym.envs.agent4rec import Agent4RecCore
from recgym.envs.agent4rec.base_ranker import BaseRanker
from recgym.envs.core import MAX_SEED, Info, core_recipe
from recgym.experiments.metrics import Episode, visit_metrics
from recgym.experiments.results import Evaluation
from recgym.models import Ranker, top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg
from recgym.policies import InteractivePolicy, Policy, load_policies
from recgym.policies.registry import PolicySpec
from recgym.utils.cache import describe, fingerprint
from recgym.utils.checks import InputError, one_of, whole_number
from recgym.utils.progress import progress

DEFAULT_POLICIES = ("random", "pop", "mf", "sasrec")
DEFAULT_USERS = 50


def evaluate(
    env_id: str,
    policies: PolicySpec | Sequence[PolicySpec] | Mapping[str, PolicySpec] = DEFAULT_POLICIES,
    *,
    users: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    batch_size: int = 64,
    **settings: Any,
) -> Evaluation:
    """Compare policies on evaluation users, who are used neither for calibration nor for training policies.

    Args:
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        policies: Built-in names, trained policies' folders, `module:name` paths, or objects; a dict gives them names.
        users: How many users visit each policy: 50 by default. Fewer users are always a subset of more.
        seed: The users' luck.
        options: `likes` and `dislikes` for every user.
        batch_size: Visits simulated side by side. It changes the speed only.
        settings: The environment's arguments, as for `gym.make`.
    """
    named = load_policies(policies)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    batch_size = whole_number("batch_size", batch_size, 1, 4096)
    core_class, settings = core_recipe(env_id, settings)
    if "action" in settings:
        raise InputError("evaluate sets action itself: rankers show slates, and other policies name their own")
    plain = {name: _plain(value) for name, value in (settings | dict(options or {})).items()}
    dataset = settings["data"] = load_dataset(settings.get("data"))
    chosen = evaluation_users(dataset, users)
    for name in options or {}:
        one_of("an option", name, ("likes", "dislikes"))

    slate_core = core_class(batch_size, action="slate", **settings)
    dataset, user = slate_core.dataset, slate_core.user_model
    notes = [note for name, policy in named.items() for note in _notes(name, policy, slate_core)]
    notes += [user.note] if hasattr(user, "note") else []
    cores = dict.fromkeys(named, slate_core)
    for name, policy in named.items():
        if isinstance(policy, InteractivePolicy) and policy.action != "slate":
            own = {"action": policy.action, "user_model": user, "base": _own_base(policy)}
            cores[name] = core_class(batch_size, **settings | own)
    for policy in named.values():
        if hasattr(policy, "fit"):
            policy.fit(dataset.public.select(np.ones(len(dataset.public), bool)))  # a copy, safe from changes

    episodes: dict[str, list[Episode]] = {name: [] for name in named}
    started = time.perf_counter()
    with progress("Simulating visits", len(chosen) * len(named)) as advance:
        # All policies meet one batch of users before the next, while the language model still holds their prefixes.
        for start in range(0, len(chosen), batch_size):
            batch = chosen[start : start + batch_size]
            for name, policy in named.items():
                episodes[name] += run_visits(cores[name], policy, batch, seed, options or {})
                advance(len(batch))
    seconds = time.perf_counter() - started

    scoring = (slate_core.board.shown.shape[1:], _plain(settings.get("reward", "watched")), options or None)
    return Evaluation(
        env_id=env_id,
        seed=seed,
        settings=plain,
        per_user={name: _per_user(named[name], episodes[name], dataset, chosen) for name in named},
        exposure={name: _exposure(episodes[name], len(dataset.item_ids)) for name in named},
        unchecked=tuple(name for name, policy in named.items() if not _checked(policy, dataset)),
        notes=tuple(notes),
        steps=sum(len(episode.infos) for visits in episodes.values() for episode in visits),
        seconds=seconds,
        fingerprint=fingerprint(getattr(user, "fingerprint", None), dataset.test.fingerprint, *scoring),
    )


def evaluation_users(dataset: Dataset, count: int | None) -> np.ndarray:
    pool = dataset.users("evaluation")
    return pool[: DEFAULT_USERS if count is None else whole_number("the number of users", count, 1, len(pool))]


def run_visits(
    core: Agent4RecCore, policy: Policy, users: np.ndarray, seed: int, options: Mapping[str, Any]
) -> list[Episode]:
    """One visit by each user. A ranker ranks once, and its ranking is shown page by page."""
    lanes, board = np.arange(len(users)), core.board
    core.reset(lanes, [seed] * len(users), [{**options, "user": user} for user in core.dataset.user_ids[users]])
    if not isinstance(policy, InteractivePolicy):
        ranking = top_items(policy, core.dataset.public, users, board.pages * board.page_size)
    infos: list[list[Info]] = [[] for _ in users]
    returns = np.zeros(len(users))
    while len(lanes):
        if isinstance(policy, InteractivePolicy):
            actions = policy.act(core.observe(lanes), [""] * len(lanes))
        else:
            slots = board.turned[lanes, None] * board.page_size + np.arange(board.page_size)
            actions = ranking[lanes[:, None], slots % ranking.shape[1]]
        steps = core.step(lanes, actions)
        returns[lanes] += steps.rewards
        for lane, info in zip(lanes, steps.infos(), strict=True):
            infos[lane].append(info)
        lanes = lanes[~steps.terminated]
    return [Episode(*visit) for visit in zip(infos, returns, strict=True)]


def _own_base(policy: Policy) -> BaseRanker | None:
    """The base ranker that a trained policy carries."""
    base = getattr(policy, "base", None)
    return base if isinstance(base, BaseRanker) else None


def _checked(policy: Policy, dataset: Dataset) -> bool:
    """Whether a policy is known to have learned from these public rows."""
    base = _own_base(policy)
    return base.fitted_on == dataset.public.fingerprint if base else hasattr(policy, "fit")


def _plain(setting: Any) -> Any:
    """A setting as JSON can hold it."""
    return json.loads(json.dumps(setting, default=describe))


def _notes(name: str, policy: Any, core: Agent4RecCore) -> list[str]:
    """What a reader of the results must know about a policy. A trained one that cannot run here is refused."""
    if _own_base(policy) is None:
        return [] if hasattr(policy, "fit") else [f"{name} has no fit(public), so it is unchecked for leaks."]
    if policy.item_ids != core.dataset.item_ids.tolist():
        raise InputError(f"{name} was trained on another catalogue, that of {policy.training['env']}")
    if (policy.pages, policy.page_size) != (core.board.pages, core.board.page_size):
        raise InputError(f"{name} needs the settings pages={policy.pages} and page_size={policy.page_size}")
    if not _checked(policy, core.dataset):
        return [f"{name} was trained on a different simulator's rows, which may be private or test rows here."]
    user = getattr(core.user_model, "teacher", core.user_model)
    if policy.training["simulator"] == getattr(user, "fingerprint", None):
        return []
    return [f"{name} was trained on a different simulator: the private rows, language model, dtype or dynamics differ."]


def _per_user(policy: Policy, episodes: list[Episode], dataset: Dataset, users: np.ndarray) -> pd.DataFrame:
    rows = [visit_metrics(episode, dataset.catalog) for episode in episodes]
    table = pd.DataFrame(rows, pd.Index(dataset.user_ids[users], name="user"))
    if isinstance(policy, Ranker):
        ranking = top_items(policy, dataset.public, users, CUTOFF, skip=dataset.known)
        table["recall"], table["ndcg"] = recall_and_ndcg(ranking, users, dataset.test)
    return table


def _exposure(episodes: list[Episode], n_items: int) -> sparse.csr_array:
    shown = [episode.per_slot("items") for episode in episodes]
    users = np.repeat(np.arange(len(shown)), list(map(len, shown)))
    return sparse.csr_array((np.ones(len(users)), (users, np.concatenate(shown))), (len(shown), n_items))
