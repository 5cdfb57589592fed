"""Train a policy with Stable-Baselines3, store it, and evaluate it on the LLM user."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from stable_baselines3.common.vec_env import VecMonitor

from recgym.data import load_dataset
from recgym.envs.registration import core_recipe
from recgym.envs.sb3 import SB3Env
from recgym.experiments.arguments import plain
from recgym.experiments.evaluation import Evaluation, evaluate
from recgym.experiments.families import family_of
from recgym.experiments.learning import checkpoint_of, joined_curves, learn, new_model
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import Folder
from recgym.experiments.output.sections import STEPS, Rows, Section
from recgym.experiments.output.storing import stored
from recgym.models.weights import weights_of
from recgym.policies.algorithms import ALGORITHMS
from recgym.policies.loading import TRAINED
from recgym.policies.trained import TrainedPolicy
from recgym.utils.cache import describe
from recgym.utils.checks import InputError, one_of, whole_number
from recgym.utils.files import write_whole
from recgym.utils.progress import say

_DISTILLED_ENVS, _LLM_ENVS = 256, 16
_LLM_STEPS = 4096  # by default, when there is no distilled user
_FINISH_RATE = 0.1  # of the learning rate: the LLM user's few steps should adjust the policy, not replace it
_MAX_STEPS = 10**10
_RECIPE = "training.json"


@dataclass(repr=False, eq=False, kw_only=True)
class Training(Result):
    """`seconds` are those of learning in this call."""

    policy: TrainedPolicy
    folder: Path
    curve: pd.DataFrame
    evaluation: Evaluation  # on the LLM user, beside the base ranker

    @property
    def title(self) -> str:
        return f"{self.policy.algorithm.upper()} trained on {self.env_id}"

    def sections(self) -> list[Section]:
        rows: Rows = {str(steps): {f"{user} user": value} for user, steps, value in self.curve.to_numpy().tolist()}
        curve = Section("Learning curve", rows, corner=STEPS, chart="lines", measure="Mean return while exploring")
        return [*self.evaluation.sections(), *([curve] if rows else [])]

    def to_json(self) -> dict[str, Any]:
        about = {"folder": str(self.folder), "training": self.policy.training, "training_seconds": self.seconds}
        return self.evaluation.to_json() | about


@stored(resumed_by=_RECIPE)
def train(
    env_id: str,
    algo: str = "ppo",
    *,
    out: Folder,
    steps: int | None = None,
    llm_steps: int = 0,
    seed: int = 0,
    eval_users: int | None = None,
    **settings: Any,
) -> Training:
    """Train on the training users, and evaluate on others with the LLM user. The same call resumes a stopped run.

    Args:
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        algo: `"ppo"`, `"a2c"`, `"sac"`, `"td3"` or `"dqn"`; for AgentCF the first four; for AFL and AgentSociety
            `"ppo"`, `"maskable-ppo"`, `"a2c"` or `"dqn"`.
        out: The folder for the policy, the stored run, checkpoints and TensorBoard logs.
        steps: Steps to train for, rounded up to whole rollouts. The default depends on the algorithm.
        llm_steps: Steps to finish with on the LLM user, after those on the distilled one.
        seed: Of the network and of the training visits.
        eval_users: How many users the final evaluation has: by default as in `evaluate`.
        settings: The environment's arguments, as for `gym.make`, but `user_model` is `"distilled"` by default.
    """
    family, folder = family_of(env_id), Path(out).expanduser()
    fitting = {name: [a for a in known.actions if a in family.actions] for name, known in ALGORITHMS.items()}
    algorithm = ALGORITHMS[one_of("algo", algo, [name for name, actions in fitting.items() if actions])]
    core_class, settings = core_recipe(env_id, {"user_model": "distilled"} | settings)
    action = one_of(f"the action for {algo}", settings.pop("action", fitting[algo][0]), fitting[algo])
    acting = {"action": action} if len(family.actions) > 1 else {}
    distilled = settings["user_model"] == "distilled" or hasattr(settings["user_model"], "teacher")
    steps = (algorithm.steps if distilled else _LLM_STEPS) if steps is None else steps
    stages = {"distilled" if distilled else "LLM": whole_number("steps", steps, 0, _MAX_STEPS)}
    if llm_steps := whole_number("llm_steps", llm_steps, 0, _MAX_STEPS if distilled else 0):
        stages["LLM"] = llm_steps
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    settings["data"] = load_dataset(settings.get("data"))
    family.simulation(env_id, settings, seed).evaluated(eval_users, trained=True)
    pool = one_of("users", settings.pop("users", "training"), ["training", "calibration"])
    reward = settings.pop("reward", core_class.default_of("reward"))
    taught = family.smoother_rewards.get(reward, reward) if distilled and isinstance(reward, str) else reward

    core = core_class(1, **settings, **acting, reward=reward)
    user = core.user_model
    teacher = user.teacher if distilled else user
    recipe = {
        "env": env_id,
        "algorithm": algo,
        "action": action,
        "reward": describe(reward),
        "users": pool,
        **plain({name: settings.get(name) for name in ("adverts", "remember")}),
        "base": core.base.fitted_on,
        "shape": core.shape,
        "seed": seed,
        "user": next(iter(stages)),
        "simulator": getattr(teacher, "fingerprint", None),
    }
    _check_recipe(folder, recipe, stages)
    plan = ", then ".join(f"{count:,} steps on the {stage} user" for stage, count in stages.items())
    say(f"Training {algo}: {plan}. The evaluation is on the LLM user.")

    models: dict[str, Any] = {}
    seconds = 0.0
    for stage, count in stages.items():
        on_llm, earlier = stage == "LLM", models.get("distilled")
        changes = {"user_model": teacher if on_llm else user, "base": core.base, "reward": taught, "users": pool}
        env = SB3Env(core_class(_LLM_ENVS if on_llm else _DISTILLED_ENVS, **settings | acting | changes))
        rate = algorithm.learning_rate * (_FINISH_RATE if earlier else 1)
        model = new_model(algorithm, VecMonitor(env), on_llm, rate, seed)
        if earlier:
            model.policy.load_state_dict(earlier.policy.state_dict())
        started = time.perf_counter()
        model = models[stage] = learn(model, count, stage, folder)
        seconds += time.perf_counter() - started

    training = recipe | {"steps": {stage: model.num_timesteps for stage, model in models.items()}}
    training |= {"distilled_gap": user.gap.to_json()} if hasattr(user, "gap") else {}
    policy = TRAINED[core.family](
        algorithm=algo,
        network=algorithm.network,
        weights=weights_of(model.policy),
        action=action,
        shape=core.shape,
        base=core.base,
        item_ids=core.dataset.item_ids.tolist(),
        training=training,
    )
    policy.save(folder)
    curve = joined_curves({stage: model.curve for stage, model in models.items()})

    settings |= {"user_model": teacher, "reward": reward}
    result = evaluate(env_id, {algo: policy, family.baseline: family.baseline}, users=eval_users, **settings)
    shared = {name: getattr(result, name) for name in ("env_id", "settings", "simulator", "notes", "visits")}
    return Training(**shared, seed=seed, seconds=seconds, policy=policy, folder=folder, curve=curve, evaluation=result)


def _check_recipe(folder: Path, recipe: dict[str, Any], stages: dict[str, int]) -> None:
    """A run may go on with more steps in its last stage, or a new last stage, and with no other change."""
    path = folder / _RECIPE
    if path.exists():
        try:
            stored = json.loads(path.read_bytes())
            *finished, last = stored["stages"].items()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not the record of a training run; choose a new folder") from error
        changed = [f"{name} was {stored.get(name)!r}" for name in recipe if stored.get(name) != recipe[name]]
        if finished and checkpoint_of(last[0], folder).exists() and list(stages.items())[:-1] != finished:
            changed.append(f"steps were {stored['stages']}")
        if changed:
            raise InputError(
                f"{folder} holds another run ({'; '.join(changed)}); repeat its settings or choose a new folder"
            )
    write_whole(path, json.dumps(recipe | {"stages": stages}, indent=1).encode())
