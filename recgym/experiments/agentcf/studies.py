"""AgentCF's main table and its ablations. Both rank real held-out items, so no simulated user takes part."""

from collections.abc import Mapping, Sequence

import numpy as np

from recgym.data import History
from recgym.experiments.agentcf import published
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.experiments.agentcf.visits import CUTOFFS, Rankings
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.memory.society import Recipe, Society, Trainer
from recgym.policies import Policy, load_policies
from recgym.policies.agentcf import AgentCF
from recgym.policies.registry import AGENTCF_POLICIES, PolicySpecs
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.estimates import mean_of, ratio_of

_TABLE = ("random", "pop", "itemknn", "mf", "sasrec", "bm25", "llmrank", "agentcf", "agentcf-r", "agentcf-h")
_RECIPES = {
    "No item agents": Recipe(item_agents=False),
    "No user agents": Recipe(user_agents=False),
    "No choices": Recipe(choices=False),
    "No reflection": Recipe(user_agents=False, item_agents=False, choices=False),
}


class _Unread(AgentCF):
    """Ranks by the memories' fit, without the language model's reading."""

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        return self.trained.fits(np.array([history.user for history in histories]), candidates)


def paper(
    simulation: ShelfSimulation,
    policies: PolicySpecs = _TABLE,
    users: int | None = None,
    draws: int = 1,
    rows: str = "test",
) -> Outcome:
    asked, named = asked_users(simulation, users, draws, rows), load_policies(policies, AGENTCF_POLICIES)
    training = Trainer(simulation.dataset.public, simulation.llm)
    stages: dict[str, Policy] = {str(r): AgentCF(society=training.society(r)) for r in range(training.rounds + 1)}
    simulation.fit(named | stages)
    rankings, progress = (simulation.rank(group, asked, draws, rows) for group in (named, stages))

    table: Rows = {
        name: means(found.per_user[list(CUTOFFS)]) | published.score_of(name, simulation.dataset)
        for name, found in rankings.items()
    }
    sections = [Section("Rankings", table, _cases(asked, draws, rows), chart="points", plotted=tuple(CUTOFFS))]
    if "llmrank" in rankings and len(rankings) > 1:
        sections.append(_gains("Gains over llmrank", rankings, "llmrank"))
    curve: Rows = {rounds: {"agentcf": mean_of(found.scores)} for rounds, found in progress.items()}
    note = "In a round, each user reflects on its next public item."
    sections.append(Section("As training goes on", curve, note, "Rounds", "lines", measure="ndcg@10"))
    return Outcome(simulation, sections, rankings, [])


def ablation(simulation: ShelfSimulation, users: int | None = None, draws: int = 1, rows: str = "test") -> Outcome:
    asked, whole = asked_users(simulation, users, draws, rows), simulation.core.society
    trained = {
        name: Trainer(simulation.dataset.public, simulation.llm, how).society() for name, how in _RECIPES.items()
    }
    societies = {"agentcf": whole} | trained | _shuffled(whole, simulation.seed)
    policies: dict[str, Policy] = {name: AgentCF(society=society) for name, society in societies.items()}
    policies |= {"No reading": _Unread(), **load_policies(["llmrank", "pop"], AGENTCF_POLICIES)}
    simulation.fit(policies)
    rankings = simulation.rank(policies, asked, draws, rows)

    full, baseline = rankings["agentcf"].scores, rankings["llmrank"].scores
    table: Rows = {
        name: {
            "ndcg@10": mean_of(found.scores),
            "less agentcf's": mean_of(found.scores - full),
            "less llmrank's": mean_of(found.scores - baseline),
            **published.score_of(name, simulation.dataset),
        }
        for name, found in rankings.items()
    }
    note = f"{_cases(asked, draws, rows)} Differences are paired by user."
    plotted = ("ndcg@10", "less agentcf's", "less llmrank's")
    return Outcome(simulation, [Section("Ablations", table, note, chart="points", plotted=plotted)], rankings, [])


def asked_users(simulation: ShelfSimulation, users: int | None, draws: int = 1, rows: str = "test") -> np.ndarray:
    """All of them by default. The arguments are checked before anything is trained."""
    if simulation.settings.get("society") is not None:
        raise InputError("AgentCF's studies train their own societies; leave out society")
    asked = simulation.users(users, None)
    simulation.candidates(asked, draws, rows)
    return asked


def _shuffled(society: Society, seed: int) -> dict[str, Society]:
    """Users get each other's memories, and items keep their titles and traits but get each other's fans."""
    users, items = (chance.shuffled(np.arange(len(side)), seed, "memories") for side in (society.users, society.items))
    mixed_users = [society.users[user] for user in users]
    donors = zip(society.items, society.descriptions(items), strict=True)
    mixed_items = [item._replace(memory=item.memory._replace(fans=donor.fans)) for item, donor in donors]
    sides = {
        "Users' memories shuffled": (mixed_users, society.items),
        "Items' memories shuffled": (society.users, mixed_items),
        "Both shuffled": (mixed_users, mixed_items),
    }
    shuffled = {name: society.fork() for name in sides}
    for name, fork in shuffled.items():
        fork.users, fork.items = sides[name]
    return shuffled


def _gains(title: str, rankings: Mapping[str, Rankings], baseline: str) -> Section:
    base = rankings[baseline].scores
    table: Rows = {
        name: {"ndcg@10": mean_of(found.scores - base), "as a share": ratio_of(found.scores - base, base)}
        for name, found in rankings.items()
        if name != baseline
    }
    return Section(title, table, "Paired by user. * excludes zero.", differences=True)


def _cases(users: np.ndarray, draws: int, rows: str) -> str:
    return f"The {rows} rows of {len(users):,} users, each among {draws} draw(s) of nine other items."
