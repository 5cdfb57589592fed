"""What was understood of a data set, and its splits as files for training elsewhere."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from recgym.agents.agent4rec import wording
from recgym.agents.persona import Personas
from recgym.data import Dataset, load_dataset
from recgym.data.dataset import VIEW_NAMES
from recgym.data.ratings import on_scale
from recgym.data.sources import Source
from recgym.data.times import EPOCHS_FROM, SECONDS_UNTIL
from recgym.experiments.output.result import Page
from recgym.experiments.output.sections import Rows, Section
from recgym.utils.checks import InputError

_FORMULA = r"[=+@\t\r]|-(?!\d+$)"  # how a cell begins that a spreadsheet would run


@dataclass(repr=False, eq=False)
class Description(Page):
    dataset: Dataset
    notes: list[str]

    @property
    def title(self) -> str:
        return repr(self.dataset)

    def sections(self) -> list[Section]:
        facts, reading = self.to_json(), self.dataset.reading
        columns: Rows = {
            table: {
                "Used": ", ".join(name if name == use else f"{name} as {use}" for name, use in uses.items() if use),
                "Not used": ", ".join(name for name, use in uses.items() if not use),
            }
            for table, uses in reading.columns.items()
        }
        counts, genres = self.dataset.rows.user_counts, self.dataset.catalog.genre_names
        found = {
            "Items are": self.dataset.catalog.words["items"],
            "Ratings": "from {:g} to {:g}, with a mean of {:.2f}".format(*facts["scale"], facts["mean_rating"])
            if reading.scale
            else "none",
            "Times": " to ".join(facts["period"]) if facts["period"] else "none",
            "Rows per user": f"{counts.min():,} to {counts.max():,}, with a median of {np.median(counts):g}",
            "Titles": "; ".join(self.dataset.titles[item] for item in np.argsort(-self.dataset.rows.item_counts)[:3]),
            "Genres": f"{len(genres)}, such as {', '.join(genres[:5])}" if genres else "none",
            "Split": ", ".join(f"{count:,} {view}" for view, count in facts["split"].items()),
            "A persona": facts["persona"],
        }
        return [Section("Columns", columns), Section("Contents", {name: {"": text} for name, text in found.items()})]

    def to_json(self) -> dict[str, Any]:
        dataset, reading = self.dataset, self.dataset.reading
        ratings, user = on_scale(dataset.rows.rated.ratings, reading.scale), dataset.users("all")[0]
        views = zip(VIEW_NAMES, np.bincount(dataset.views).tolist(), strict=False)
        return {
            "users": len(dataset.user_ids),
            "items": len(dataset.item_ids),
            "interactions": len(dataset.rows),
            "mean_rating": float(ratings.mean()) if len(ratings) else None,
            "scale": reading.scale,
            "period": [_moment(end(dataset.times)) for end in (np.nanmin, np.nanmax)] if dataset.timed else None,
            "noun": dataset.catalog.noun,
            "columns": reading.columns,
            "dropped": reading.dropped,
            "notes": self.notes,
            "split": {name: count for name, count in views if count},
            "persona": wording.persona(Personas(dataset, dataset.known)[user], dataset.catalog),
        }


def describe(
    data: Source, env_id: str | None = None, *, export: str | os.PathLike[str] | None = None, **settings: Any
) -> Description:
    """Show what was understood of a data set.

    Args:
        data: As for `gym.make`.
        env_id: The environment whose split is shown and exported; by default Agent4Rec's.
        export: A new or empty folder for a file per view, and one of the users' groups, in the data's own ids.
        settings: The environment's arguments that move its split.
    """
    folder = None if export is None else Path(export).expanduser()
    if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something; choose a new or empty folder to export to")
    dataset = load_dataset(data)
    if env_id or settings:
        from recgym.experiments.families import family_of  # it is slow to import

        env_id = env_id or "Agent4Rec-v0"
        dataset = family_of(env_id).simulation(env_id, settings | {"data": dataset}, 0).split
    return Description(dataset, dataset.reading.remarks + ([] if folder is None else [_export(dataset, folder)]))


def _export(dataset: Dataset, folder: Path) -> str:
    rows, user_ids, item_ids = dataset.rows, pa.array(dataset.user_ids), pa.array(dataset.item_ids)
    columns = {"user": user_ids.take(rows.users), "item": item_ids.take(rows.items)}
    for name, values in (("rating", on_scale(rows.ratings, dataset.reading.scale)), ("timestamp", dataset.times)):
        if not np.isnan(values).all():
            columns[name] = pa.array(values, from_pandas=True)
    log, groups = pa.table(columns), np.full(len(user_ids), "", object)
    for group in ("calibration", "training", "evaluation"):
        groups[dataset.users(group)] = group
    tables: Mapping[str, pa.Table] = {
        **{name: log.filter(kept) for view, name in enumerate(VIEW_NAMES) if (kept := dataset.views == view).any()},
        "groups": pa.table({"user": user_ids, "group": groups}),
    }
    risky = any(pd.Series(ids).astype(str).str.match(_FORMULA).any() for ids in (dataset.user_ids, dataset.item_ids))
    suffix, write = (".parquet", parquet.write_table) if risky else (".csv", csv.write_csv)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            write(table, draft := folder / f"{name}.draft")
            draft.replace(folder / f"{name}{suffix}")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
    why = " They are Parquet, since a spreadsheet would run some ids as formulas." * risky
    return f"Wrote {', '.join(name + suffix for name in tables)} to {folder}.{why}"


def _moment(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s"))[:10] if EPOCHS_FROM <= seconds < SECONDS_UNTIL else f"{seconds:.15g}"
