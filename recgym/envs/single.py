"""A core as a `gymnasium.Env`."""

from typing import Any, ClassVar, Generic, TypeVar

import gymnasium

from recgym.envs.core import Batch, Core, Info, apart, rows

CoreType = TypeVar("CoreType", bound=Core)


class SingleEnv(gymnasium.Env, Generic[CoreType]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 1}  # type: ignore[misc]
    core_class: type[CoreType]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = render_mode
        self.core_class.check_names(settings)
        self.core = self.core_class(1, **settings)
        self.dataset = self.core.dataset
        self.observation_space, self.action_space = self.core.observation_space, self.core.action_space
        self._infos: list[Info] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Batch, Info]:
        super().reset(seed=seed)
        (info,) = rows(self.core.reset(self.core.lanes, [seed], [options or {}]))
        self._infos = [dict(info)]
        return self._observe(), info

    def step(self, action: Any) -> tuple[Batch, float, bool, bool, Info]:
        action, words = apart(action)
        steps = self.core.step(self.core.lanes, [action], None if words is None else [words])
        (info,) = steps.infos()
        self._infos.append(dict(info))
        return self._observe(), float(steps.rewards[0]), bool(steps.terminated[0]), False, info

    def render(self) -> Any:
        return self.core.transcript(self._infos) if self.render_mode == "ansi" and self._infos else None

    def _observe(self) -> Batch:
        return {name: values[0] for name, values in self.core.observe(self.core.lanes).items()}
