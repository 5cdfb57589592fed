"""An experiment's arguments as JSON can hold them."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from recgym.agents.agent4rec import Dynamics
from recgym.utils.cache import describe


def plain(value: Any, describing: bool = True) -> Any:
    """What cannot be given again in this form is described, or else raises `TypeError`."""
    if isinstance(value, Mapping | Dynamics):
        entries = asdict(value) if isinstance(value, Dynamics) else value
        return {str(key): plain(entry, describing) for key, entry in entries.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(entry, describing) for entry in value]
    if isinstance(value, os.PathLike | np.generic):
        return value.item() if isinstance(value, np.generic) else os.fspath(value)
    if isinstance(value, int | float | str | None):
        return value
    if not describing:
        raise TypeError(f"{type(value).__name__} is an object")
    return describe(value)
