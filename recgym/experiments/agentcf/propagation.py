"""Plant a taste in one user, train the society, and see how far it travels."""

from collections.abc import Sequence

import numpy as np

from recgym.data import Interactions
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.experiments.agentcf.studies import asked_users
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.memory.society import Recipe, Society, Trainer
from recgym.memory.society.wording import stated
from recgym.policies.agentcf import AgentCF
from recgym.utils import chance
from recgym.utils.checks import InputError, whole_number
from recgym.utils.estimates import ratio_of

# No catalogue is likely to have these, so a memory that holds one got it from the user that it was planted in.
_TASTES = (
    *("accordions", "alpacas", "archery", "beekeeping", "bonsai", "calligraphy", "canals", "cartography", "cheese"),
    *("chess", "crosswords", "falconry", "fencing", "fossils", "geysers", "glaciers", "glassblowing", "gondolas"),
    *("hammocks", "juggling", "kayaks", "kites", "lighthouses", "meteorites", "mosaics", "origami", "orchids"),
    *("pottery", "puppets", "quilts", "sourdough", "submarines", "sundials", "tapestries", "telescopes", "trams"),
    *("typewriters", "volcanoes", "windmills", "zeppelins"),
)
_FARTHEST = 3


def propagation(simulation: ShelfSimulation, tastes: Sequence[str] | None = None, users: int | None = None) -> Outcome:
    """Each taste is planted in a user of its own, so one training repeats the experiment once per taste."""
    everyone, given = asked_users(simulation, None), _TASTES if tastes is None else stated("tastes", tastes)
    if not (planted := tuple(dict.fromkeys(given))[: len(everyone)]):
        raise InputError("give at least one taste")
    planted = planted[: None if users is None else whole_number("users, with a taste each,", users, 1, len(planted))]
    known = {text for item, _ in simulation.core.society.items for text in (item.title, *item.traits)}
    if common := known.intersection(planted):
        raise InputError(f"items already have the taste {min(common)!r}, so it cannot be traced; give other tastes")
    public, sources = simulation.dataset.public, chance.shuffled(everyone, simulation.seed, "planted")[: len(planted)]
    society = Trainer(
        public, simulation.llm, Recipe(planted=tuple(zip(sources.tolist(), planted, strict=True)))
    ).society()

    distances = _distances(public, sources)
    holds, heard = _reach(society, planted)
    table: Rows = {}
    for distance in np.unique(distances).tolist():
        there = distances == distance
        shares = {"in its memory": holds, "in its notes": heard}
        table[str(distance)] = {
            **{name: ratio_of((values * there).sum(axis=1), there.sum(axis=1)) for name, values in shares.items()},
            "pairs of taste and user": int(there.sum()),
        }
    note = (
        f"The share of users who have a planted taste, over {len(planted)} tastes that no item has. "
        f"Distance is in shared items from the user that it was planted in; {_FARTHEST} stands for any more. "
        "A user's notes hold all that it has lately come across, and its memory the best of that."
    )
    section = Section("Reach by distance", table, note, "Distance", "lines", ("in its memory", "in its notes"), "Share")
    simulation.fit(policies := {"agentcf, with the plants": AgentCF(society=society)})
    return Outcome(simulation, [section], simulation.rank(policies, sources), [])


def _reach(society: Society, tastes: Sequence[str]) -> np.ndarray:
    """Whether each user has each taste: in its memory, and in its notes. 2 x tastes x users."""
    memories = [{*user.memory.loves, *user.memory.likes, *user.memory.leads} for user in society.users]
    notes = [{*user.memory.loves, *user.notes[0], *user.notes[2]} for user in society.users]
    return np.array([[[taste in had for had in side] for taste in tastes] for side in (memories, notes)])


def _distances(public: Interactions, sources: np.ndarray) -> np.ndarray:
    """Sources x users: how many shared items lie on the shortest way, up to `_FARTHEST`."""
    matrix, reached = public.matrix(), sources[:, None] == np.arange(public.n_users)
    distances = np.zeros(reached.shape, np.int64)
    for _ in range(_FARTHEST):
        distances += ~reached
        reached = reached @ matrix @ matrix.T > 0
    return distances
