"""AFL's main table and its ablations, beside the paper's figures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recgym.agents.afl import LLMUser
from recgym.agents.afl.grounding import Grounding
from recgym.experiments.afl import published
from recgym.experiments.afl.simulation import Dialogues, LoopSimulation
from recgym.experiments.afl.variants import Deaf, Ensemble
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.simulation import checked_draws
from recgym.models import Ranker
from recgym.policies import Policy, load_policies
from recgym.policies.afl import FeedbackAgent, RecAgent
from recgym.policies.registry import AFL_POLICIES, PolicySpecs
from recgym.utils.checks import InputError, whole_number
from recgym.utils.estimates import mean_of, ratio_of

_CASES, _USERS = 1000, 200
_STAGES = ("base alone", "rec-agent", "base, next best", "afl")
_UNGROUNDED = ("No base model", "No reward model", "Neither")


def paper(
    simulation: LoopSimulation,
    policies: PolicySpecs = ("sasrec", "gru4rec", "caser"),
    users: int | None = None,
    draws: int | None = None,
    slow_draws: int = 1,
) -> Outcome:
    """`policies` are the bases, of which the first is ablated. `draws` make 1,000 cases by default.

    Without a base or a reward model, the language model reads every candidate, so those ablations get `slow_draws`.
    """
    if simulation.settings["user_model"] not in ("llm", "reasoning") or "grounding" in simulation.settings:
        raise InputError('this study takes parts out of the user itself: use user_model="llm", and leave out grounding')
    asked, bases = simulation.users(users, _USERS), load_policies(policies, AFL_POLICIES)
    draws = checked_draws(-(-_CASES // len(asked)) if draws is None else draws)
    slow_draws = whole_number("slow_draws", slow_draws, 0, draws)
    if others := [name for name, base in bases.items() if not isinstance(base, Ranker)]:
        raise InputError(f"the policies of this study are the agents' bases, which must be rankers; got {others[0]}")

    named: dict[str, Policy] = {}
    for name, base in bases.items():
        named |= {name: base, f"rec-agent+{name}": RecAgent(base), f"afl+{name}": (agent := FeedbackAgent(base))}
        if len(named) == 3:
            first, ablated = name, agent
    simulation.fit(named)
    user: LLMUser = simulation.core.user_model
    ensemble = Ensemble([simulation.core.base.sasrec, user.grounding.reward_model])
    visits = simulation.visit(
        named | {"Verdicts without reasons": Deaf(ablated), "ensemble": ensemble}, asked, None, draws
    )
    plain_user = LLMUser(Grounding(simulation.dataset, neighbours=False), user.llm, user.persuasion)
    visits |= simulation.changed(user_model=plain_user).visit({"A user with SASRec alone": ablated}, asked, None, draws)

    hits = {name: _stages(visits, name) for name in bases}
    controls = {
        name: visits[name].per_user["hit_rate"] for name in ("Verdicts without reasons", "A user with SASRec alone")
    }
    controls["Two SASRec models, no dialogue"] = visits["ensemble"].per_user["first_hit_rate"]
    data_name = published.name_of(simulation.dataset)
    cases = f"{len(asked):,} users with {draws} draw(s) of candidates each."
    sections = [
        _main_table(hits, data_name, cases),
        _gains(hits),
        _ablations("Controls", hits[first]["afl"], controls, cases),
    ]
    if slow_draws:
        ungrounded = _ungrounded(simulation, ablated, asked, slow_draws)
        whole = visits[f"afl+{first}"].metrics.groupby("user", sort=False).head(slow_draws)["hit_rate"]
        parts = {name: found.per_user["hit_rate"] for name, found in ungrounded.items()}
        note = f"The first {slow_draws} draw(s) of each user."
        figures = published.ABLATIONS.get(data_name, ()) if first == "sasrec" else ()
        sections.append(
            _ablations("The paper's ablations", whole.groupby("user", sort=False).mean(), parts, note, figures)
        )
        visits |= ungrounded
    return Outcome(simulation, sections, visits, [f"Controls and ablations are of afl with {first} as its base."])


def _ungrounded(
    simulation: LoopSimulation, agent: FeedbackAgent, users: np.ndarray, draws: int
) -> dict[str, Dialogues]:
    user, (no_base, no_reward_model, neither) = simulation.core.user_model, _UNGROUNDED
    simulation.fit({no_base: (alone := FeedbackAgent(None))})
    unaided = simulation.changed(user_model=LLMUser(user.grounding, user.llm, user.persuasion, grounded=False))
    visits = simulation.visit({no_base: alone}, users, None, draws)
    return visits | unaided.visit({no_reward_model: agent, neither: alone}, users, None, draws)


def _stages(visits: dict[str, Dialogues], base: str) -> pd.DataFrame:
    """A row per user, with the hit rate at each of `_STAGES`."""
    own, once, loop = (visits[name].per_user for name in (base, f"rec-agent+{base}", f"afl+{base}"))
    return pd.concat([own["first_hit_rate"], once["hit_rate"], own["hit_rate"], loop["hit_rate"]], axis=1, keys=_STAGES)


def _main_table(hits: dict[str, pd.DataFrame], data_name: str, note: str) -> Section:
    rows: Rows = {}
    for base, table in hits.items():
        rows[base] = {stage: mean_of(table[stage]) for stage in _STAGES}
        if figures := published.HITS.get(data_name, {}).get(base):
            rows[f"Paper: {base}"] = dict(zip(("base alone", "rec-agent", "afl"), figures, strict=True))
    return Section("Hit rates", rows, note, "Base", "points")


def _gains(hits: dict[str, pd.DataFrame]) -> Section:
    rows: Rows = {}
    for base, table in hits.items():
        rows[base] = {f"over {stage}": mean_of(table["afl"] - table[stage]) for stage in _STAGES[:-1]}
        rows[base]["as a share of rec-agent"] = ratio_of(table["afl"] - table["rec-agent"], table["rec-agent"])
    return Section("What afl gains", rows, "Paired by user. * excludes zero.", "Base", differences=True)


def _ablations(
    title: str, whole: pd.Series, parts: dict[str, pd.Series], note: str, figures: Sequence[float] = ()
) -> Section:
    rows: Rows = {"afl": {"hit_rate": mean_of(whole)}}
    rows |= {name: {"hit_rate": mean_of(hits), "less afl's": mean_of(hits - whole)} for name, hits in parts.items()}
    for name, figure in zip(parts, figures, strict=False):
        rows[name]["paper"] = figure
    return Section(title, rows, note, chart="points", plotted=("hit_rate", "less afl's"))
