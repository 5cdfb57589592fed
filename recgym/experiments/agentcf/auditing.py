"""The audit of AgentCF: whether the user agent takes its real next item, and the paper's two biases."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
from scipy.stats import rankdata

from recgym.agents.agentcf import Offers
from recgym.data.samples import held_out_cases, rivals
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.experiments.checks import Check, Examination, Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.memory.society import Society
from recgym.models.choice import best_open
from recgym.policies import Policy
from recgym.policies.agentcf import AgentCF, LLMRank
from recgym.utils import chance
from recgym.utils.estimates import Estimate, mean_of, ratio_of, statistic_of
from recgym.utils.progress import say

_USERS, _RIVALS, _FULL_RIVALS = 200, 3, 9
_USER = "The user agent"
_UNVALIDATED = (
    "No log shows how an offer changes a person's tastes. So nothing here validates how memories change within an "
    "episode: that follows the rules of training."
)
CHECKS = {
    "choice_accuracy": Check("Takes its real next item over a random one", "above", 0.5),
    "memory_effect": Check("Does so less often with another user's memory", "above", 0),
    "training_accuracy": Check("Gets its training choices right after reflection", "at least", 0.9),
    "position_effect": Check("Ignores the order of an offer", "at most", 0.02),
    "popularity_effect": Check("Favours popular items no more than real users do", "at most", 0.05),
    "marking": Check("Cannot tell training items by their memories", "at most", 0.1),
}


def examine(simulation: ShelfSimulation, users: int | None, full: bool) -> Examination:
    asked, count = simulation.users(users, _USERS), _FULL_RIVALS if full else _RIVALS
    dataset, society = simulation.dataset, simulation.core.society
    cases = held_out_cases(dataset, "test").select(np.repeat(asked, count))
    pairs = np.column_stack([cases.targets, rivals(dataset, asked, simulation.seed)[:, :count].ravel()])
    rankers: dict[str, Policy] = {"agentcf": AgentCF(), "llmrank": LLMRank()}
    simulation.fit(rankers)
    say(f"Asking the user agent and two rankers about {len(pairs):,} pairs")

    def takes_real(shown: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Users x pairs."""
        return chances[shown == cases.targets[:, None]].reshape(-1, count)

    def user_takes(shown: np.ndarray, memories_of: np.ndarray = cases.users) -> np.ndarray:
        luck = chance.uniform(simulation.seed, "audit", cases.users[:, None], pairs[:, 1:], shown)
        offers = Offers.among([society] * len(shown), cases.users, cases.histories, shown, luck)
        offers = replace(offers, profiles=society.profiles(memories_of))
        choices = simulation.core.user_model.choose(offers)
        return takes_real(shown, choices.details.get("preference", np.eye(2)[choices.chosen]))

    def ranker_takes(ranker: Policy, shown: np.ndarray) -> np.ndarray:
        scores = simulation.scores(ranker, cases.users, cases.histories, shown)
        return takes_real(shown, np.eye(2)[best_open(scores, shown, np.ones(shown.shape, bool))])

    choosers: dict[str, Callable[[np.ndarray], np.ndarray]] = {_USER: user_takes}
    choosers |= {name: partial(ranker_takes, ranker) for name, ranker in rankers.items()}
    taken = {name: (takes(pairs), takes(pairs[:, ::-1])) for name, takes in choosers.items()}
    taken["A coin"] = (np.full((len(asked), count), 0.5),) * 2
    lead = np.sign(np.subtract(*dataset.public.item_counts[pairs].T)).reshape(-1, count)
    biases = {name: _biases(*both, lead) for name, both in taken.items()}
    lost = taken[_USER][0] - user_takes(pairs, np.roll(cases.users, count))

    checks = biases[_USER] | {"memory_effect": mean_of(lost.mean(axis=1))}
    checks["training_accuracy"] = _training_accuracy(simulation, asked)
    note = (
        f"Each user's test item, paired with {count} random ones. The user goes by its odds; rankers take their best."
    )
    table: Rows = {name: dict(row) for name, row in biases.items()}
    findings = Findings(checks, [Section("Choices and their biases", table, note, chart="points")])
    visits = simulation.visit({"agentcf": rankers["agentcf"]}, asked[: simulation.llm_batch])
    return Examination(
        [findings, _marking(society, dataset.public.item_counts > 0)], visits, len(asked), [_UNVALIDATED]
    )


def _biases(first: np.ndarray, last: np.ndarray, lead: np.ndarray) -> dict[str, Estimate]:
    """From the chance of taking the real item when shown first and last. `lead` is 1 where it is the more popular."""
    gap, takes_real = (first - last).mean(axis=1), (first + last) / 2
    return {
        "choice_accuracy": mean_of(takes_real.mean(axis=1)),
        "position_effect": mean_of(gap * np.sign(gap.mean())),
        # A wrong choice goes to the more popular item or to the less.
        "popularity_effect": mean_of(((takes_real - 1) * lead).mean(axis=1)),
    }


def _training_accuracy(simulation: ShelfSimulation, users: np.ndarray) -> Estimate:
    """Each choice is made without its item among the favourites, which would give the answer away."""
    society = simulation.core.society
    everyones = np.array(society.pairs, np.int64).reshape(-1, 3)
    pairs = everyones[np.isin(everyones[:, 0], users)]
    choosers, items = pairs[:, 0], pairs[:, 1:]
    profiles = [
        profile._replace(favourites=tuple(title for title in profile.favourites if title != taken))
        for profile, taken in zip(society.profiles(choosers), society.titles(items)[:, 0], strict=True)
    ]
    fits = np.array(list(map(society.lexicon.fit, profiles, map(society.descriptions, items)))).reshape(items.shape)
    right, made = (np.bincount(choosers, weights, len(society.users)) for weights in (fits[:, 0] > fits[:, 1], None))
    return ratio_of(right[users], made[users])


def _marking(society: Society, trained: np.ndarray) -> Findings:
    """Whether anything about an item's fans tells that it is among the training rows."""
    memories = [item.memory for item in society.items]
    titles, lexicon = {memory.title for memory in memories}, society.lexicon
    signs = {
        "Words": [len(" ".join(memory.fans).split()) for memory in memories],
        "Titles": [sum(fan in titles for fan in memory.fans) for memory in memories],
        "Titles before the first trait": [len(list(takewhile(titles.__contains__, m.fans))) for m in memories],
        "Likeness to its own words": [lexicon(memory) @ lexicon(memory._replace(fans=())) for memory in memories],
    }

    def auc(sign: np.ndarray, items: np.ndarray) -> float:
        marked, ranks = trained[items], rankdata(sign[items])
        return 0.5 + float(ranks[marked].mean() - ranks[~marked].mean()) / len(items) if np.ptp(marked * 1) else 0.5

    aucs = {name: statistic_of(partial(auc, np.array(sign)), len(memories)) for name, sign in signs.items()}
    mean, _, high = max(aucs.values(), key=lambda estimate: abs(estimate.mean - 0.5))
    worst = abs(mean - 0.5)
    table: Rows = {name: {"AUC": estimate} for name, estimate in aucs.items()}
    section = Section("Signs of training among an item's fans", table, "At 0.5, a sign tells nothing.")
    return Findings({"marking": Estimate(worst, worst - (high - mean), worst + (high - mean))}, [section])
