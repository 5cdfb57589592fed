"""Studies by name."""

import inspect
import time
from dataclasses import dataclass
from typing import Any

from recgym.envs.registration import core_recipe
from recgym.experiments.arguments import plain
from recgym.experiments.families import family_of
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import Folder
from recgym.experiments.output.sections import Rows, Section, rows_to_json
from recgym.experiments.output.storing import stored
from recgym.utils.checks import one_of


@dataclass(repr=False, eq=False, kw_only=True)
class Study(Result):
    """`seconds` include all fitting."""

    name: str
    findings: list[Section]

    @property
    def tables(self) -> dict[str, Rows]:
        """The cells, by the table's title, the row and the column."""
        return {section.title: section.rows for section in self.findings}

    @property
    def title(self) -> str:
        return f"The {self.name} study on {self.env_id}"

    def sections(self) -> list[Section]:
        return self.findings

    def to_json(self) -> dict[str, Any]:
        tables = {title: rows_to_json(rows) for title, rows in self.tables.items()}
        return super().to_json() | {"study": self.name, "tables": tables}


@stored()
def study(
    name: str,
    env_id: str,
    *,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    out: Folder | None = None,
    **settings: Any,
) -> Study:
    """Run one of the studies of an environment's family.

    Args:
        name: `"paper"`; for Agent4Rec also `"augmentation"`, `"filter-bubble"`, `"causal"`, `"ads"` or `"fairness"`;
            for AgentCF also `"ablation"` or `"propagation"`. AgentSociety has `"correlation"`, `"mixture"` and, for
            ranking, `"augmentation"`.
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        seed: The users' luck.
        workers, ray_address, out: As for `evaluate`.
        settings: The study's own arguments, which docs/studies.md lists, and the environment's.
    """
    family = family_of(env_id)
    design = family.studies[one_of(f"a study of {family.simulation.family}", name, family.studies)]
    own_names = list(inspect.signature(design.run).parameters)[1:]
    own = {key: settings.pop(key) for key in own_names if key in settings}
    known = [*own_names, *core_recipe(env_id, {})[0].argument_names()]
    for key in settings:
        one_of(f"an argument of the {name} study or its environment", key, dict.fromkeys(known))
    # The distilled user rests on the reward model, so it cannot stand in for a user without one.
    user_model = design.user_model if settings.get("grounding", True) else "llm"
    simulation, started = family.simulation(env_id, {"user_model": user_model} | settings, seed), time.perf_counter()
    outcome = design.run(simulation, **own)
    about = outcome.simulation.about()
    about["settings"] = simulation.given | plain(own)
    about["notes"] += outcome.notes
    seconds = time.perf_counter() - started
    return Study(**about, seconds=seconds, visits=outcome.visits, name=name, findings=outcome.sections)
