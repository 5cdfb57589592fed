"""A core as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from recgym.envs.core import Batch, Core, apart, rows
from recgym.envs.registration import core_recipe


def make_sb3_env(env_id: str, n_envs: int = 1, *, seed: int | None = None, **settings: Any) -> VecEnv:
    """`n_envs` monitored environments that share one batched call to the user model per step.

    `settings` are the environment's arguments, as for `gym.make`.
    """
    core_class, settings = core_recipe(env_id, settings)
    env = VecMonitor(SB3Env(core_class(n_envs, **settings)))
    if seed is not None:
        env.seed(seed)
    return env


class SB3Env(VecEnv):
    """Behaves like `DummyVecEnv` over single environments. Attributes and methods are the core's, shared by all."""

    def __init__(self, core: Core) -> None:
        self.core, self.dataset = core, core.dataset
        super().__init__(len(core.lanes), core.observation_space, core.action_space)

    def reset(self) -> Batch:
        self.reset_infos = rows(self.core.reset(self.core.lanes, self._seeds, self._options))
        self._reset_seeds()
        self._reset_options()
        return self.core.observe(self.core.lanes)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core = self.core
        steps = core.step(core.lanes, *apart(self._actions))
        infos = steps._replace(info=steps.info | {"TimeLimit.truncated": np.zeros(self.num_envs, bool)}).infos()
        if len(ended := core.lanes[steps.terminated]):
            for lane, last, first in zip(ended, rows(core.observe(ended)), rows(core.reset(ended)), strict=True):
                infos[lane]["terminal_observation"], self.reset_infos[lane] = last, first
        return core.observe(core.lanes), steps.rewards.astype(np.float32), steps.terminated, infos

    def close(self) -> None:
        """There is nothing to release: loaded models serve the whole process."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._each(None if attr_name == "render_mode" else getattr(self.core, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.core, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        result = getattr(self.core, method_name)(*args, **kwargs)
        return (
            list(result[list(self._get_indices(indices))])
            if method_name == "action_masks"
            else self._each(result, indices)
        )

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._each(False, indices)

    def get_images(self) -> Sequence[None]:
        return self._each(None, None)

    def _each(self, value: Any, indices: VecEnvIndices) -> list[Any]:
        return [value for _ in self._get_indices(indices)]
