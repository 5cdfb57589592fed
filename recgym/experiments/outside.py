"""An environment from outside the package, set up for `evaluate`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.envs.core import Core
from recgym.experiments.simulation import Actor, Simulation
from recgym.experiments.visits import Episode, Visits
from recgym.policies import InteractivePolicy, Policy
from recgym.utils.checks import InputError


class OutsideVisits(Visits):
    headline, plotted, steps_are, item_keys = "return", (), "steps", ()

    def _measure(self, episode: Episode) -> dict[str, float]:
        """The episode's length, and the mean over its steps of each number in the info."""
        numbers = [
            {name: value for name, value in info.items() if isinstance(value, int | float)} for info in episode.infos
        ]
        means = pd.DataFrame(numbers, dtype=float).mean().rename({"return": "info_return", "steps": "info_steps"})
        return {"steps": len(episode.infos)} | means.to_dict()

    def _describe(self, episode: Episode) -> dict[str, Any]:
        return {}


class OutsideSimulation(Simulation[Core, OutsideVisits]):
    family, visits_class = Core.family, OutsideVisits
    fixed: ClassVar = {}

    @property
    def split(self) -> Dataset:
        return self.dataset

    def options(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        return dict(given or {})  # the core checks them

    def _evaluation_users(self) -> np.ndarray:
        return self.dataset.users("evaluation")

    def _actor(self, core: Core, policy: Policy, users: np.ndarray) -> Actor:
        if not isinstance(policy, InteractivePolicy):
            raise InputError(f"in {self.env_id}, {type(policy).__name__} needs a method act(observations, words)")
        return lambda lanes, words: policy.act(core.observe(lanes), words)
