"""One self-contained HTML page for a stored run."""

import base64
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from recgym.experiments.output.charts import draw, image
from recgym.experiments.output.runs import REPORT, Folder, load_run
from recgym.experiments.output.sections import Rows, Section
from recgym.utils.checks import InputError
from recgym.utils.estimates import mean_of
from recgym.utils.files import write_whole

_COLUMNS = 8
_TRANSCRIPTS = 1000  # over all policies
_FEWEST_TRANSCRIPTS = 10  # per policy


def report(folder: Folder) -> Path:
    """Write `report.html` into a run's folder, and return its path."""
    run = load_run(folder)
    policies = dict(iter(run.episodes.groupby("policy", sort=False)))
    shown = max(_TRANSCRIPTS // len(policies), _FEWEST_TRANSCRIPTS)
    sections = sorted([*run.sections, *_complaints(policies)], key=lambda section: "Verdict" not in section.columns)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = templates.get_template(REPORT).render(
        title=run.title,
        created=run.manifest["created"][:10],
        notes=run.results["notes"],
        sections=[(section, section.grids(_COLUMNS), _chart(section)) for section in sections],
        transcripts={name: (len(table), table.head(shown).to_dict("records")) for name, table in policies.items()},
        about={part: _listed(run.manifest[part]) for part in ("experiment", "simulator", "packages")},
    )
    try:
        write_whole(run.folder / REPORT, _without_home(page).encode())
    except OSError as error:
        raise InputError(f"cannot write to {run.folder}: {error.strerror}") from error
    return run.folder / REPORT


def _complaints(policies: dict[str, pd.DataFrame]) -> list[Section]:
    if any("complaint" not in table for table in policies.values()):
        return []
    causes = pd.concat(table["complaint"] for table in policies.values()).value_counts().index.drop("", errors="ignore")
    rows: Rows = {
        name: {cause: mean_of((table["complaint"] == cause).to_numpy()) for cause in causes}
        for name, table in policies.items()
    }
    note = "The share of visits in which each cause cost the most satisfaction."
    return [Section("Commonest complaints", rows, note, chart="points")] if len(causes) else []


def _chart(section: Section) -> str | None:
    if section.chart and section.rows:
        rows = {_without_home(name): row for name, row in section.rows.items()}
        return base64.b64encode(image(draw([replace(section, rows=rows)], titled=False), "svg")).decode()
    return None


def _listed(values: dict[str, Any]) -> dict[str, str]:
    return {name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in values.items()}


def _without_home(text: str) -> str:
    """Reports get passed around, and a path would give away an account's name."""
    return text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}") if Path.home().name else text
