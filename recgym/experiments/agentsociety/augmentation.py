"""Whether simulated choices, added to the log, make neural recommenders better on real tasks."""

import numpy as np

from recgym.agents.agentsociety import Question
from recgym.data import Interactions
from recgym.data.cases import Distractors
from recgym.data.platform.task_files import CANDIDATES
from recgym.experiments.agentsociety.simulation import ChallengeSimulation
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.models import GMF, MLP, NCF
from recgym.utils.checks import InputError, whole_number
from recgym.utils.estimates import mean_of
from recgym.utils.progress import progress

_TASKS, _SEEDS = 1000, 3
_LOGS = ("real", "with simulated", "with random")


def augmentation(simulation: ChallengeSimulation, users: int | None = None, choices: int = 3) -> Outcome:
    """Each user with a task makes `choices` among new random candidates. The control adds random ones instead."""
    asked, choices = simulation.users(users, _TASKS), whole_number("choices", choices, 1, 100)
    if simulation.core.user_model is None:
        raise InputError("this study needs a user model")
    logs = dict(zip(_LOGS, (simulation.dataset.public, *_extended(simulation, choices)), strict=True))
    table, visits = Rows(), {}
    for kind in (GMF, MLP, NCF):
        hits = {}
        for log, rows in logs.items():
            found = simulation.visit({str(seed): kind(seed=seed).fit(rows) for seed in range(_SEEDS)}, asked)
            hits[log] = np.mean([attempts.per_user["hit_rate"] for attempts in found.values()], axis=0)
            visits[f"{kind.__name__}, {log}"] = found["0"]
        table[kind.__name__] = {log: mean_of(values) for log, values in hits.items()}
        table[kind.__name__]["gain from simulated"] = mean_of(hits[_LOGS[1]] - hits[_LOGS[0]])
        table[kind.__name__]["over random"] = mean_of(hits[_LOGS[1]] - hits[_LOGS[2]])
    added = len(logs[_LOGS[1]]) - len(logs[_LOGS[0]])
    note = f"The real hit_rate on {len(asked):,} tasks, as the mean of {_SEEDS} trainings; intervals are over tasks."
    note += f" {added:,} rows are added to {len(logs[_LOGS[0]]):,}."
    return Outcome(simulation, [Section("Training with simulated data", table, note, chart="points")], visits, [])


def _extended(simulation: ChallengeSimulation, choices: int) -> tuple[Interactions, Interactions]:
    """The public rows with the simulated user's picks, and with random ones."""
    tasks, dataset = simulation.tasks, simulation.dataset
    users = np.repeat(np.unique([task.user for task in tasks.listed]), choices)
    distractors = Distractors(dataset.public)
    users = users[distractors.available[users] >= CANDIDATES]
    offered = distractors.draw(users, CANDIDATES, simulation.seed, np.arange(len(users)), "augmentation")
    picked: list[int] = []
    with progress("Simulating choices", len(users)) as advance:
        for start in range(0, len(users), simulation.llm_batch):
            batch = slice(start, start + simulation.llm_batch)
            made = [tasks.ranking(user, items) for user, items in zip(users[batch], offered[batch], strict=True)]
            answers = simulation.core.user_model.answer([Question(task.given, tasks.tool(task)) for task in made])
            picked += map(dataset.item_index, answers)
            advance(len(made))
    pairs = (np.unique([users, items], axis=1) for items in (np.array(picked), offered[:, 0]))
    simulated, random = (dataset.public.extended(who, what, np.full(len(who), np.nan)) for who, what in pairs)
    return simulated, random
