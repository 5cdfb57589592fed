"""The checks of what a simulator is for: does it put recommenders in the right order, and does that order hold?"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from recgym.agents.agent4rec import LLMUser
from recgym.agents.agent4rec.readouts import Likelihood
from recgym.agents.grounding import Grounding
from recgym.experiments.agent4rec.metrics import offline_accuracy
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.models import top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg
from recgym.policies import RANKERS, load_policies
from recgym.utils.estimates import Estimate, mean_of, ratio_of, statistic_of

_REAL_USERS = 3000  # offline accuracy is cheap, so the real order rests on more users than the simulated one
_RIVAL = "lightgcn"  # resembles neither reward model


class Contest:
    """Every built-in ranker, visited by the same users. Its tables have a row per user and a column per ranker."""

    def __init__(self, simulation: PageSimulation, users: np.ndarray) -> None:
        self._simulation, self._users = simulation, users
        self._rankers: dict[str, Any] = load_policies(list(RANKERS))
        simulation.fit(self._rankers)
        self.visits = simulation.visit(self._rankers, users)
        self._returns = _metric(self.visits, "return")
        self._many = simulation.users(None, _REAL_USERS)

    @cached_property
    def _real(self) -> pd.DataFrame:
        """Recall on test rows."""
        dataset, rankers = self._simulation.dataset, self._rankers.items()
        return pd.DataFrame({name: offline_accuracy(ranker, dataset, self._many)[0] for name, ranker in rankers})

    def order(self) -> Findings:
        dataset, users, many, real = self._simulation.dataset, self._users, self._many, self._real
        private = pd.DataFrame()
        for name, ranker in self._rankers.items():
            private[name] = recall_and_ndcg(top_items(ranker, dataset.public, many, CUTOFF), many, dataset.private)[0]
        tables = {"Simulated return": self._returns, "Recall on private rows": private, "Recall on test rows": real}
        rows: Rows = {name: {title: mean_of(table[name]) for title, table in tables.items()} for name in self._rankers}
        taus = {title: _tau(table, real) for title, table in list(tables.items())[:2]}
        note = f"{len(users):,} users, and {len(many):,} for recall, which is at {CUTOFF}."
        control = "Kendall's tau with recall on test rows. Plain offline recall needs no simulator, and is the control."
        sections = [
            Section("Recommenders", rows, note, chart="points"),
            Section("Order of recommenders", {title: {"tau": tau} for title, tau in taus.items()}, control),
        ]
        return Findings({"ranking_tau": taus["Simulated return"]}, sections)

    def reward_swap(self) -> Findings:
        """SASRec's lead in items watched, under each reward model and in real hits on test rows."""
        user, dataset, users = self._simulation.llm_user, self._simulation.dataset, self._users
        if not user or not user.grounded or user.grounding.reward_kind != "sasrec":
            return Findings({}, [])
        pair = {name: self._rankers[name] for name in ("sasrec", _RIVAL)}
        swapped = self._simulation.changed(user_model=user.changed(grounding=Grounding(dataset, "multvae")))
        hits = self._real.mul(dataset.test.user_counts[self._many], axis=0)
        tables = {
            "Items watched, SASRec as reward model": self._returns,
            "Items watched, MultVAE as reward model": _metric(swapped.visit(pair, users), "return"),
            f"Real test items in the top {CUTOFF}": hits.dropna(),
        }
        rows: Rows = {title: {"Lead": ratio_of(t["sasrec"] - t[_RIVAL], t[_RIVAL])} for title, t in tables.items()}
        own, other = (table[list(pair)].to_numpy() for table in list(tables.values())[:2])

        def advantage(kept: np.ndarray) -> float:
            leads = [ours / max(rivals, 1) for ours, rivals in (own[kept].sum(axis=0), other[kept].sum(axis=0))]
            return leads[0] - leads[1]

        note = f"The relative lead of the sasrec policy over {_RIVAL}. The check is the first lead less the second."
        section = Section("Swapping the reward model", rows, note, chart="points")
        return Findings({"sasrec_advantage": statistic_of(advantage, len(users))}, [section])

    def robustness(self, fewer: int) -> Findings:
        """Another prompt needs new passes of the language model, so it meets `fewer` users."""
        if not (user := self._simulation.llm_user):
            return Findings({}, [])
        dynamics = user.dynamics
        patience: Any = np.array(dynamics.patience)
        exits = {
            "Half the patience": replace(dynamics, patience=patience / 2),
            "Twice the patience": replace(dynamics, patience=patience * 2),
            "Mood does not matter": replace(dynamics, exit_per_mood=0),
            "Mood matters twice as much": replace(dynamics, exit_per_mood=2 * dynamics.exit_per_mood),
        }
        taus = {name: self._agreement(user.changed(dynamics=other), len(self._users)) for name, other in exits.items()}
        checks = {"exit_tau": min(taus.values())}
        if isinstance(user.taste.readout, Likelihood):
            reworded = user.changed(readout=Likelihood("diary"))
            checks["wording_tau"] = taus["Another prompt"] = self._agreement(reworded, fewer)
        note = "Kendall's tau between the order of recommenders as it is and after each change."
        return Findings(checks, [Section("Other assumptions", {name: {"tau": t} for name, t in taus.items()}, note)])

    def _agreement(self, user: LLMUser, count: int) -> Estimate:
        visits = self._simulation.changed(user_model=user).visit(self._rankers, self._users[:count])
        return _tau(_metric(visits, "return"), self._returns[:count], paired=True)


def _metric(visits: dict[str, PageVisits], metric: str) -> pd.DataFrame:
    return pd.DataFrame({name: own.metrics[metric] for name, own in visits.items()})


def _tau(table: pd.DataFrame, reference: pd.DataFrame, paired: bool = False) -> Estimate:
    """Of the columns' means. The interval resamples the table's users, and if they are `paired` the reference's."""

    def tau(kept: np.ndarray) -> float:
        ours, theirs = table.iloc[kept].mean(), (reference.iloc[kept] if paired else reference).mean()
        return 0.0 if ours.nunique() == 1 else kendalltau(ours, theirs).statistic  # all alike is no order

    return Estimate(*np.clip(statistic_of(tau, len(table)), -1, 1).tolist())
