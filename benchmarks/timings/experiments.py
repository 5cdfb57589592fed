"""Every family's `evaluate`, `train`, audit and studies, once each, with ten times the users on ten times the log.

The simulator and the recommenders that `evaluate` compares are fitted beforehand. What else a row needs counts in it.
"""

import re
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from common import print_table

import recgym
from recgym.experiments.families import family_of
from recgym.llm import load_llm
from timings.measuring import FAMILIES, GROWTH, SCALES, cost_of, forget, growth, settings_for

_USERS, _STEPS = 4, 4096
_STUDY_USERS = {
    "causal": 400,
    "augmentation": 20,
    "filter-bubble": 20,
    "fairness": 20,
    "mixture": 20,
    "correlation": 20,
}


def _trained(env_id: str, scale: int, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        recgym.train(env_id, out=folder, steps=_STEPS * scale, eval_users=2, **settings)


def _experiments(env_id: str, scale: int, llm: Any) -> dict[str, Callable[[], Any]]:
    settings, users = settings_for(env_id, scale, llm=llm), _USERS * scale
    family = family_of(env_id)
    recgym.evaluate(env_id, [*dict.fromkeys([*family.compared, family.baseline])], users=1, **settings)
    recgym.make_sb3_env(env_id, user_model="distilled", **settings)
    studies = {
        f"study `{name}`": partial(recgym.study, name, env_id, users=_STUDY_USERS.get(name, _USERS) * scale, **settings)
        for name in family.studies
    }
    return {
        "`evaluate`": partial(recgym.evaluate, env_id, users=users, **settings),
        "`train`": partial(_trained, env_id, scale, **settings),
        "`audit`": partial(recgym.audit, env_id, users=users, **settings),
    } | studies


def _rows(options: Namespace) -> Iterator[list[object]]:
    llm = load_llm(options.llm, dtype=options.dtype)
    for env_id in FAMILIES:
        prepared = cache(partial(_experiments, env_id, llm=llm))
        for name in ("`evaluate`", "`train`", "`audit`", *(f"study `{name}`" for name in family_of(env_id).studies)):
            if re.search(options.only, label := f"{env_id.removesuffix('-v0')} {name}"):
                runs = [prepared(scale)[name] for scale in SCALES]
                yield growth(label, *(forget(llm) or cost_of(run) for run in runs))


def main(options: Namespace) -> None:
    print_table(GROWTH, _rows(options))
