"""The checks of whole pages: the slot must not matter, and the content must."""

import numpy as np

from recgym.experiments.agent4rec.auditing.questions import Sample, first_pages
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.utils import chance
from recgym.utils.estimates import mean_of, statistic_of

_MOST_REAL = 4  # on a page
_ROTATIONS = 8  # at most


def position(simulation: PageSimulation, samples: dict[int, Sample]) -> Findings:
    """Each user sees one page, half of it real, in every rotation."""
    size = simulation.core.board.page_size
    shifts = np.unique(np.arange(_ROTATIONS) * size // _ROTATIONS)
    slots = (np.arange(size) + shifts[:, None]) % size
    pages = np.concatenate([_page(sample, size // 2, size)[slots] for sample in samples.values()])
    fits = first_pages(simulation, np.repeat(list(samples), len(shifts)), pages)["align_probability"]
    by_item = np.take_along_axis(fits.reshape(len(samples), *slots.shape), np.argsort(slots)[None], axis=2)
    changes = np.nan_to_num(np.ptp(by_item, axis=1)).max(axis=1)
    return Findings({"position_effect": statistic_of(lambda kept: changes[kept].max(), len(changes))}, [])


def picks(simulation: PageSimulation, samples: dict[int, Sample]) -> Findings:
    """Each user sees pages with ever more of their real items, in random slots."""
    size = simulation.core.board.page_size
    plans = [(user, k) for user, sample in samples.items() for k in range(min(len(sample.real), size, _MOST_REAL) + 1)]
    pages = [chance.shuffled(_page(samples[user], k, size), simulation.seed, "slots", user, k) for user, k in plans]
    users, real = np.transpose(plans)
    watched = first_pages(simulation, users, np.array(pages))["watched"].sum(axis=1)
    slopes = [
        np.cov(real[own], watched[own])[0, 1] / np.var(real[own], ddof=1) for own in users == np.c_[list(samples)]
    ]
    rows: Rows = {str(k): {"Simulated user": mean_of(watched[real == k])} for k in np.unique(real)}
    section = Section("Picks", rows, corner="Real items on the page", chart="lines", measure="Items watched")
    return Findings({"pick_slope": mean_of(np.array(slopes))}, [section])


def _page(sample: Sample, real: int, size: int) -> np.ndarray:
    return np.resize(np.concatenate([sample.real[:real], sample.unrated]), size)
