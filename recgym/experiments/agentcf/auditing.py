"""The audit of AgentCF: whether the user agent takes its real next item, and the paper's two biases."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from recgym.agents.agentcf import Offers
from recgym.data.samples import held_out_cases, rivals
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.experiments.checks import Check, Examination, Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.memory.society.training import chooses_right
from recgym.policies import Policy
from recgym.policies.agentcf import AgentCF, LLMRank
from recgym.utils import chance
from recgym.utils.estimates import Estimate, mean_of, ratio_of, statistic_of

_USERS, _RIVALS, _FULL_RIVALS = 200, 3, 9
_USER = "The user agent"
_UNVALIDATED = (
    "No log shows how an offer changes a person's tastes. So nothing here validates how memories change within an "
    "episode: that follows the rules of training."
)
CHECKS = {
    "choice_accuracy": Check("Likes its real next item more than a random one", "above", 0.5),
    "memory_effect": Check("Does so less often with another user's memory", "above", 0),
    "training_accuracy": Check("Gets its training choices right after reflection", "at least", 0.9),
    "position_effect": Check("Ignores the order of an offer", "at most", 0.02),
    "popularity_effect": Check("Favours popular items no more than real users do", "at most", 0.05),
    "marking": Check("Meets items whose memories' length does not mark training items", "at most", 0.1),
}


def examine(simulation: ShelfSimulation, users: int | None, full: bool) -> Examination:
    asked, count = simulation.users(users, _USERS), _FULL_RIVALS if full else _RIVALS
    dataset, society, user_model = simulation.dataset, simulation.core.society, simulation.core.user_model
    cases = held_out_cases(dataset, "test").select(asked)
    items = np.column_stack([cases.targets, rivals(dataset, asked, simulation.seed)[:, :count]])
    rankers: dict[str, Policy] = {"agentcf": AgentCF(), "llmrank": LLMRank()}
    simulation.fit(rankers)

    def offers(shown: np.ndarray) -> Offers:
        luck = chance.uniform(simulation.seed, "audit", asked[:, None], shown)
        return Offers.among([society] * len(asked), asked, cases.histories, shown, luck)

    def scores(shown: np.ndarray) -> dict[str, np.ndarray]:
        ranked = {name: simulation.scores(ranker, asked, cases.histories, shown) for name, ranker in rankers.items()}
        return {_USER: np.asarray(user_model.choose(offers(shown)).likings, float)} | ranked

    first, last = scores(items), {name: values[:, ::-1] for name, values in scores(items[:, ::-1]).items()}
    biases = {name: _biases(first[name], last[name], dataset.public.item_counts[items]) for name in first}
    strangers = replace(offers(items), profiles=society.profiles(np.roll(asked, 1)))
    lost = _accuracy(first[_USER]) - _accuracy(np.asarray(user_model.choose(strangers).likings, float))

    checks = biases[_USER] | {"memory_effect": mean_of(lost)} | _training(simulation, asked)
    note = f"Each user's test item beside {count} random ones. The two rankers are shown for comparison."
    table: Rows = {name: dict(row) for name, row in biases.items()}
    findings = Findings(checks, [Section("Choices and their biases", table, note, chart="points")])
    visits = simulation.visit({"agentcf": rankers["agentcf"]}, asked[: simulation.llm_batch])
    return Examination([findings], visits, len(asked), [_UNVALIDATED])


def _accuracy(scores: np.ndarray) -> np.ndarray:
    """Per user, the share of the other items that score below the first. A tie counts half."""
    return (np.sign(scores[:, :1] - scores[:, 1:]).mean(axis=1) + 1) / 2


def _biases(first: np.ndarray, last: np.ndarray, counts: np.ndarray) -> dict[str, Estimate]:
    """From scores with the real item shown first and last, in both cases listed with it first."""
    gap = _accuracy(first) - _accuracy(last)
    # In each pair of the real item and another: is the one preferred the more popular, and is the real one?
    real_is_popular = np.sign(counts[:, :1] - counts[:, 1:])
    excess = (np.sign(first[:, :1] - first[:, 1:]) - 1) * real_is_popular / 2
    return {
        "choice_accuracy": mean_of(_accuracy(first)),
        "position_effect": mean_of(gap * np.sign(gap.mean())),
        "popularity_effect": mean_of(excess.mean(axis=1)),
    }


def _training(simulation: ShelfSimulation, users: np.ndarray) -> dict[str, Estimate]:
    society, wanted = simulation.core.society, set(users.tolist())
    checks = {}
    if pairs := [pair for pair in society.pairs if pair.user in wanted]:
        choosers, right = [pair.user for pair in pairs], chooses_right(society, simulation.llm, pairs)
        checks["training_accuracy"] = ratio_of(np.bincount(choosers, right)[users], np.bincount(choosers)[users])
    trained = simulation.dataset.public.item_counts > 0
    lengths = np.array([len(item.memory.text().split()) for item in society.items])

    def lead(items: np.ndarray) -> float:
        """The area under the ROC curve of the length, less a half."""
        marked, ranks = trained[items], rankdata(lengths[items])
        return float(ranks[marked].mean() - ranks[~marked].mean()) / len(items) if 0 < marked.mean() < 1 else 0.0

    sign = np.sign(lead(np.arange(len(trained))))
    return checks | {"marking": statistic_of(lambda items: sign * lead(items), len(trained))}
