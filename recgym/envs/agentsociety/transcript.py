"""A task as text."""

from collections.abc import Sequence
from typing import Any

from recgym.data import Dataset
from recgym.envs.core import Info
from recgym.utils.checks import one_line
from recgym.utils.text import paragraph

_ANSWERS = {"answer": "Answer", "truth": "Real", "simulated_truth": "Simulated"}


def transcript(infos: Sequence[Info], dataset: Dataset, metrics: Sequence[str]) -> str:
    def worded(answer: Any) -> str:
        if isinstance(answer, dict):
            return f"{answer['stars']:g} stars. {one_line(answer['review'])}"
        ids = [answer] if isinstance(answer, str) else answer
        return "; ".join(dataset.titles[dataset.item_index(item)] if item else "(none)" for item in ids)

    task, *steps = infos
    items = "; ".join(dataset.titles[item] for item in task["items"])
    lines = [f"User {task['user']}, {'to review' if len(task['items']) == 1 else 'with the candidates'}: {items}"]
    for step in steps:
        lines.append(f"The agent {step['action']}, with {step['calls']} call(s) made.")
        if "failure" in step:
            lines += [f"Failure: {one_line(step['failure'])}"] if step["failure"] else []
            lines += [f"{label}: {worded(step[key])}" for key, label in _ANSWERS.items() if step[key] is not None]
            lines.append(", ".join(f"{name} {step[f'reward_{name}']:.3f}" for name in metrics))
    return "\n".join(map(paragraph, lines)) + "\n"
