"""A core as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from recgym.envs.core import Batch, Core, Info, apart, rows
from recgym.utils.checks import InputError


class NativeVectorEnv(VectorEnv):
    """Behaves like `SyncVectorEnv` over single environments, with one batched call to the user model per step."""

    core_class: type[Core]

    def __init__(
        self, num_envs: int = 1, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **settings: Any
    ) -> None:
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": []}
        if settings.pop("render_mode", None):
            raise InputError("a vector environment keeps no transcripts; render a single one from gym.make")
        self.core_class.check_names(settings)
        self.core = core = self.core_class(num_envs, **settings)
        self.num_envs, self.dataset = num_envs, core.dataset
        self.single_observation_space, self.single_action_space = core.observation_space, core.action_space
        self.observation_space = batch_space(core.observation_space, num_envs)
        self.action_space = batch_space(core.action_space, num_envs)
        self._waiting = np.zeros(num_envs, bool)  # ended, and to be reset by the next step

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Batch, Info]:
        options = dict(options or {})
        lanes = self.core.lanes[options.pop("reset_mask", slice(None))]
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else seed + lane for lane in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed, or one for each of the {self.num_envs} environments; got {len(seed)}")
        info = self.core.reset(lanes, [seed[lane] for lane in lanes], [options] * len(lanes))
        self._waiting[lanes] = False
        return self.core.observe(self.core.lanes), self._spread(info, lanes)

    def step(self, actions: Any) -> tuple[Batch, np.ndarray, np.ndarray, np.ndarray, Info]:
        core, info = self.core, {}
        rewards, terminated = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        actions, words = apart(actions)
        listed = isinstance(actions, list | tuple)  # whose actions may differ in shape
        if (shape := (len(actions),) if listed else np.shape(actions))[:1] != (self.num_envs,):
            raise InputError(f"give an action for each of the {self.num_envs} environments; got {shape}")
        if words is not None and np.array(words, object).shape != (self.num_envs,):
            raise InputError(f"words must be a list with one text for each of the {self.num_envs} environments")
        restarting, lanes = core.lanes[self._waiting], core.lanes[~self._waiting]
        if len(lanes):
            own = [actions[lane] for lane in lanes] if listed else np.asarray(actions)[lanes]
            steps = core.step(lanes, own, None if words is None else [words[i] for i in lanes])
            rewards[lanes], terminated[lanes] = steps.rewards, steps.terminated
            closing = self._spread(steps.closing, lanes, steps.terminated)
            if self._mode is AutoresetMode.SAME_STEP and terminated.any():
                restarting = core.lanes[terminated]
                last = np.array(rows(core.observe(lanes)), object)
                info = self._spread(steps.info | {"final_obs": last}, lanes, steps.terminated)
                info = {name: info.pop(name) for name in ("final_obs", "_final_obs")} | {"final_info": info | closing}
                info |= self._spread(steps.info, lanes, ~steps.terminated) | {"_final_info": terminated.copy()}
            else:
                info = self._spread(steps.info, lanes) | closing
        if len(restarting):
            info |= self._spread(core.reset(restarting), restarting)
        self._waiting = terminated & (self._mode is AutoresetMode.NEXT_STEP)
        return core.observe(core.lanes), rewards, terminated, np.zeros(self.num_envs, bool), info

    def _spread(self, batch: Batch, lanes: np.ndarray, keep: np.ndarray | slice = slice(None)) -> Info:
        """The kept rows of some lanes' values in Gymnasium's form: arrays over all lanes, each with a `_` mask."""
        info, lanes = {}, lanes[keep]
        for name, values in batch.items() if len(lanes) else ():
            filler = None if values.dtype == object and values.ndim == 1 else 0
            info[name] = np.full((self.num_envs, *values.shape[1:]), filler, values.dtype)
            info[f"_{name}"] = np.zeros(self.num_envs, bool)
            info[name][lanes], info[f"_{name}"][lanes] = values[keep], True
        return info
