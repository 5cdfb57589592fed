"""Gymnasium wrappers for the Agent4Rec environments."""

from typing import Any

import gymnasium

from recgym.envs.agent4rec.adverts import Adverts, Campaign
from recgym.envs.agent4rec.env import Agent4RecEnv
from recgym.utils.checks import InputError


class Sponsored(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Puts a sponsored item into the first slot of each page. `adverts` maps item ids to their text, or to `""`.

    A step's info gains `sponsored` and `adverts`, per slot.
    """

    def __init__(self, env: gymnasium.Env, adverts: Adverts) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, Agent4RecEnv):
            raise InputError("Sponsored wraps an Agent4Rec environment from gym.make; a vector one takes adverts=")
        gymnasium.utils.RecordConstructorArgs.__init__(self, adverts=adverts)
        super().__init__(env)
        self._core = inner.core
        self._campaign = Campaign(adverts, inner.dataset)

    def step(self, action: Any) -> Any:
        own, self._core.campaign = self._core.campaign, self._campaign
        try:
            return self.env.step(action)
        finally:
            self._core.campaign = own
