"""AFL's main table and its ablations, beside the paper's figures."""

import numpy as np
import pandas as pd

from recgym.agents.afl import LLMUser
from recgym.agents.afl.grounding import Grounding
from recgym.data.cases import as_histories
from recgym.experiments.afl import published
from recgym.experiments.afl.simulation import Dialogues, LoopSimulation
from recgym.experiments.afl.variants import Deaf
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
_DEAF = "Verdicts without reasons"


def paper(
    simulation: LoopSimulation,
    policies: PolicySpecs = ("sasrec", "gru4rec", "caser"),
    users: int | None = None,
    draws: int | None = None,
    ablation_draws: int = 1,
) -> Outcome:
    """`policies` are the bases, of which the first is ablated. `draws` make 1,000 cases by default.

    The less an agent has from the log, the more titles its language model reads, so ablations get fewer draws.
    """
    if simulation.settings["user_model"] not in ("llm", "reasoning") or "grounding" in simulation.settings:
        raise InputError('this study takes parts out of the user itself: use user_model="llm", and leave out grounding')
    asked, bases = simulation.users(users, _USERS), load_policies(policies, AFL_POLICIES)
    draws = checked_draws(-(-_CASES // len(asked)) if draws is None else draws)
    ablation_draws = whole_number("ablation_draws", ablation_draws, 0, draws)
    if others := [name for name, base in bases.items() if not isinstance(base, Ranker)]:
        raise InputError(f"the policies of this study are the agents' bases, which must be rankers; got {others[0]}")

    agents, first = {name: FeedbackAgent(base) for name, base in bases.items()}, next(iter(bases))
    named: dict[str, Policy] = {}
    for name, base in bases.items():
        named |= {name: base, f"rec-agent+{name}": RecAgent(base), f"afl+{name}": agents[name]}
    simulation.fit(named)
    visits = simulation.visit(named | {_DEAF: Deaf(agents[first])}, asked, draws=draws)

    hits, data_name = {name: _stages(visits, name) for name in bases}, published.name_of(simulation.dataset)
    controls = {_DEAF: visits[_DEAF].per_user["hit_rate"]} | _without_dialogue(simulation, visits[first])
    cases = f"{len(asked):,} users with {draws} draw(s) of candidates each."
    sections = [
        _main_table(hits, data_name, cases),
        _gains(hits),
        _beside("Controls", hits[first]["afl"], controls, cases),
    ]
    if ablation_draws:
        ablated = _ablated(simulation, agents[first], asked, ablation_draws)
        whole = _by_user(visits[f"afl+{first}"].metrics["hit_rate"].groupby("user").head(ablation_draws))
        parts = {name: found.per_user["hit_rate"] for name, found in ablated.items()}
        sections.append(_beside("Ablations", whole, parts, f"The first {ablation_draws} draw(s) of each user."))
        for name, figure in zip(
            parts, published.ABLATIONS.get(data_name, ()) if first == "sasrec" else (), strict=False
        ):
            sections[-1].rows[name]["paper"] = figure
        visits |= ablated
    notes = [f"Controls and ablations are of afl with {first} as its base.", *published.caution(simulation.dataset)]
    return Outcome(simulation, sections, visits, notes)


def _without_dialogue(simulation: LoopSimulation, visits: Dialogues) -> dict[str, pd.Series]:
    """Each user's hit rate on the same cases, for one pick by the models that take part in the loop."""
    histories, candidates = (np.array([e.arrival[name] for e in visits.episodes]) for name in ("history", "candidates"))
    grounding, targets = simulation.core.user_model.grounding, [e.infos[-1]["target"] for e in visits.episodes]
    models = simulation.core.base.sasrec, grounding.reward_model
    scores = {
        "Two SASRec models, no dialogue": sum(model.score(as_histories(histories), candidates) for model in models),
        "The user's signals, no dialogue": grounding.log_odds(histories, candidates)[0],
    }
    picks = {name: candidates[np.arange(len(targets)), values.argmax(axis=1)] for name, values in scores.items()}
    return {name: _by_user(pd.Series(items == targets, visits.metrics.index)) for name, items in picks.items()}


def _ablated(simulation: LoopSimulation, agent: FeedbackAgent, users: np.ndarray, draws: int) -> dict[str, Dialogues]:
    """The paper's three ablations, then a user who has no more from the log than the paper's has."""
    user = simulation.core.user_model
    simulation.fit({"afl+none": (alone := FeedbackAgent(None))})
    unaided = LLMUser(user.grounding, user.llm, user.persuasion, grounded=False)
    plain = LLMUser(Grounding(simulation.dataset, neighbours=False), user.llm, user.persuasion)
    conditions: list[tuple[LLMUser, dict[str, Policy]]] = [
        (user, {"No base model": alone}),
        (unaided, {"No reward model": agent, "Neither": alone}),
        (plain, {"A user with SASRec alone": agent}),
    ]
    visits: dict[str, Dialogues] = {}
    for user_model, policies in conditions:
        visits |= simulation.changed(user_model=user_model).visit(policies, users, draws=draws)
    return visits


def _by_user(hits: pd.Series) -> pd.Series:
    return hits.groupby("user", sort=False).mean()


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


def _beside(title: str, whole: pd.Series, parts: dict[str, pd.Series], note: str) -> Section:
    rows: Rows = {"afl": {"hit_rate": mean_of(whole)}}
    rows |= {name: {"hit_rate": mean_of(hits), "less afl's": mean_of(hits - whole)} for name, hits in parts.items()}
    return Section(title, rows, note, chart="points", plotted=("hit_rate", "less afl's"))
