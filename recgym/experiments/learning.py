"""One stage of training: an SB3 model that learns in one environment, with checkpoints and a learning curve."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from stable_baselines3 import TD3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from recgym.policies.algorithms import POLICY, Algorithm
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole
from recgym.utils.progress import progress, say

_CHECKPOINT_SECONDS = 30
_CURVE_POINTS = 50
_TD3_NOISE = 0.2


def new_model(algorithm: Algorithm, env: VecEnv, on_llm: bool, learning_rate: float, seed: int) -> Any:
    settings = algorithm.settings | (algorithm.llm_settings if on_llm else {})
    if algorithm.kind is TD3:
        zeros = np.zeros(env.action_space.shape or ())
        settings["action_noise"] = NormalActionNoise(zeros, zeros + _TD3_NOISE)
    schedule = LinearSchedule(learning_rate, learning_rate / 10, 1.0)
    kind: Any = algorithm.kind
    model = kind(POLICY, env, schedule, policy_kwargs=dict(algorithm.network), seed=seed, device="cpu", **settings)
    model.curve = []  # (steps, mean return); as an attribute it travels in SB3's checkpoint
    return model


def learn(model: Any, steps: int, stage: str, folder: Path) -> Any:
    """Bring a model to `steps`, from the stage's checkpoint if there is one. An interruption saves another."""
    env, checkpoint = model.get_env(), checkpoint_of(stage, folder)
    if checkpoint.exists():
        model = _resumed(model, checkpoint)
        done = model.num_timesteps
        say(f"Resuming from {done:,} steps" if done < steps else f"Already trained for {done:,} steps")
    if model.num_timesteps >= steps:
        return model

    def save() -> None:
        checkpoint.parent.mkdir(exist_ok=True)
        model.save(content := io.BytesIO())
        write_whole(checkpoint, content.getvalue())

    # SB3 seeds environment i with seed + i, by which neighbouring seeds, and a resumed run, would meet the same visits.
    env.seed(int(chance.uniform(model.seed, stage, model.num_timesteps) * 2**31))
    model.tensorboard_log = str(folder / "tensorboard")
    with progress(f"Training on the {stage} user", steps) as advance:
        advance(model.num_timesteps)
        recorder = _Recorder(advance, save, steps // _CURVE_POINTS)
        try:
            model.learn(steps - model.num_timesteps, recorder, _log_interval(model), stage, reset_num_timesteps=False)
        except KeyboardInterrupt:
            save()
            say(f"Stopped at {model.num_timesteps:,} steps. The same command resumes from there.")
            raise
        finally:
            model.logger.close()
    save()
    return model


def checkpoint_of(stage: str, folder: Path) -> Path:
    return folder / "checkpoints" / f"{stage}.zip"


def _resumed(fresh: Any, checkpoint: Path) -> Any:
    try:
        model = type(fresh).load(checkpoint, fresh.get_env(), device="cpu")
    except (ValueError, RuntimeError, AssertionError) as error:
        raise InputError(f"{checkpoint} is damaged; remove it to train that stage again ({error})") from error
    if isinstance(model, OffPolicyAlgorithm):  # its replay buffer is not kept, so it collects some again first
        model.learning_starts = model.num_timesteps + fresh.learning_starts
    return model


def joined_curves(curves: dict[str, list[tuple[int, float]]]) -> pd.DataFrame:
    """The stages' curves, end to end."""
    rows: list[tuple[str, int, float]] = []
    for stage, points in curves.items():
        before = rows[-1][1] if rows else 0
        rows += [(stage, before + steps, value) for steps, value in points]
    return pd.DataFrame(rows, columns=["user", "steps", "return"])


def _log_interval(model: Any) -> int:
    """Off-policy algorithms count it in episodes and on-policy ones in rollouts; either is a few thousand steps."""
    return 4 * model.n_envs if isinstance(model, OffPolicyAlgorithm) else max(16 // model.n_steps, 1)


class _Recorder(BaseCallback):
    def __init__(self, advance: Callable[[int], None], save: Callable[[], None], steps_per_point: int) -> None:
        super().__init__()
        self._advance, self._save, self._steps_per_point = advance, save, steps_per_point
        self._returns: list[float] = []
        self._saved = time.monotonic()

    def _on_step(self) -> bool:
        model: Any = self.model
        self._advance(model.n_envs)
        self._returns += [self.locals["infos"][lane]["episode"]["r"] for lane in np.flatnonzero(self.locals["dones"])]
        plotted = model.curve[-1][0] if model.curve else 0
        # Short visits end first, so a point waits for enough of them to be fair to the long ones.
        if model.num_timesteps - plotted >= self._steps_per_point and len(self._returns) >= 2 * model.n_envs:
            model.curve.append((model.num_timesteps, float(np.mean(self._returns))))
            self._returns = []
        if time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
            self._save()
            self._saved = time.monotonic()
        return True
