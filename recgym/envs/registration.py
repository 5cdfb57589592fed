"""From a core to a registered id, and back."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from recgym.envs.core import Core
from recgym.envs.single import SingleEnv
from recgym.envs.vector import NativeVectorEnv
from recgym.utils.checks import InputError


def register(env_id: str, core_class: type[Core], **settings: Any) -> None:
    """Give your own `Core` an id for `gym.make`, `gym.make_vec`, `make_sb3_env` and `evaluate`, with some defaults."""
    if not (isinstance(core_class, type) and issubclass(core_class, Core)):
        raise InputError(f"an environment is registered by its subclass of recgym.Core; got {core_class!r}")
    core_class.check_names(settings)
    views: list[Any] = [
        type(view.__name__, (view,), {"core_class": core_class}) for view in (SingleEnv, NativeVectorEnv)
    ]
    gymnasium.register(env_id, views[0], vector_entry_point=views[1], kwargs=settings)


def core_recipe(env_id: str, settings: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The core class behind an id, and its arguments with `settings` applied. `module:ID` imports the module first."""
    module, _, name = str(env_id).rpartition(":")
    try:
        import_module(module or "recgym")
    except (ImportError, TypeError) as error:
        raise InputError(f"could not import the module of {env_id}: {error}") from error
    entries = {known: spec.entry_point for known, spec in gymnasium.registry.items()}
    ours = [
        known for known, entry in entries.items() if hasattr(entry, "core_class") or str(entry).startswith("recgym.")
    ]
    if name not in ours:
        raise InputError(f"the environment must be one of {', '.join(ours)}, or your own as module:ID; got {name!r}")
    entry = entries[name]
    env_class: Any = load_env_creator(entry) if isinstance(entry, str) else entry
    env_class.core_class.check_names(settings)
    return env_class.core_class, gymnasium.spec(name).kwargs | dict(settings)
