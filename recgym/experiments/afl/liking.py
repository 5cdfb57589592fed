"""AFL's user-simulation task: after a loop on the rest of a history, which items would the user like?"""

import numpy as np
import pandas as pd

from recgym.agents.afl import DistilledUser, LLMUser
from recgym.agents.afl.liking import LATER, Liking
from recgym.data.cases import SHORTEST, Cases, Distractors
from recgym.data.interactions import EMPTY
from recgym.experiments.afl import published
from recgym.experiments.afl.simulation import LoopSimulation
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.policies import Policy
from recgym.utils.estimates import Estimate, mean_of, ratio_of
from recgym.utils.progress import progress

RATIOS, _LIST_LENGTH = (1, 3, 9), 20
_UNKNOWN = 18  # enough for such a list at 1:9
_USERS_AT_ONCE = 16
LOOP, NO_MEMORY, LOG, ALONE = "With the loop's memory", "Without that memory", "The log alone", "User agent alone"


def liking(simulation: LoopSimulation, policy: Policy, count: int) -> Findings:
    """On up to `count` users whom no model has seen, and who have ten items to hold out."""
    user, dataset = simulation.core.user_model, simulation.dataset
    rows, distractors = dataset.rows, Distractors(dataset.rows)
    pool = np.flatnonzero(dataset.groups == "simulation")  # the paper's own, where the data has them
    pool = pool if len(pool) else simulation.users(None, None)
    spare = max(_UNKNOWN, simulation.core.shape["candidates"] - 1)
    users = pool[(rows.user_counts[pool] >= LATER + SHORTEST + 1) & (distractors.available[pool] >= spare)][:count]
    if not isinstance(user, LLMUser) or isinstance(user, DistilledUser) or len(users) < 2:
        return Findings({}, [])

    first = rows.starts[users + 1] - LATER
    held_out = first[:, None] + np.arange(LATER)
    items = np.hstack([rows.items[held_out], distractors.draw(users, _UNKNOWN, simulation.seed, "liking")])
    earlier = dataset.select(~np.isin(np.arange(len(rows)), held_out))
    loop = simulation.changed(data=earlier, shares=None, user_model=user).visit({"afl": policy}, users)["afl"]

    judge, histories, parts = Liking(user), Cases.at(rows, first).histories, []
    with progress("Asking what users like", len(users)) as advance:
        for batch in np.array_split(np.arange(len(users)), -(-len(users) // _USERS_AT_ONCE)):
            parts.append(judge.opinions(histories[batch], items[batch]))
            advance(len(batch))
    grounded, log_only, language_only = np.concatenate(parts, axis=1)
    own = grounded if user.grounded else language_only
    recalled = judge.recalled(loop.per_round("item", EMPTY), loop.per_round("accepted", False), items)
    odds = {LOOP: own + recalled, NO_MEMORY: own, LOG: log_only, ALONE: language_only, "Always yes": np.ones_like(own)}
    return _findings({name: _scores(values >= 0) for name, values in odds.items()}, published.name_of(dataset))


def _scores(likes: np.ndarray) -> pd.DataFrame:
    """A row per user, from a yes or no for each of their liked and then their unknown items."""
    scores = {}
    for ratio in RATIOS:
        liked = _LIST_LENGTH // (1 + ratio)
        hits, false_alarms = likes[:, :liked].sum(axis=1), likes[:, LATER : LATER + liked * ratio].sum(axis=1)
        scores[f"f1_1to{ratio}"] = 2 * hits / (liked + hits + false_alarms)
        scores[f"precision_1to{ratio}"] = hits / np.maximum(hits + false_alarms, 1)
        scores[f"recall_1to{ratio}"] = hits / liked
    return pd.DataFrame(scores)


def _findings(tables: dict[str, pd.DataFrame], data_name: str) -> Findings:
    f1 = {name: table.filter(like="f1") for name, table in tables.items()}
    rows: Rows = {name: means(table) for name, table in f1.items()}
    for place, name in enumerate(("reward model", "user agent alone", "with the loop")):
        if figures := published.LIKING.get(data_name):
            rows[f"Paper: {name}"] = {f"f1_1to{ratio}": values[place] for ratio, values in figures.items()}
    loop, alone = f1[LOOP].mean(axis=1), f1[ALONE].mean(axis=1)
    checks: dict[str, Estimate] = means(tables[LOOP]) | {
        "gain_over_user_agent": ratio_of(loop - alone, alone),
        "gain_from_memory": mean_of(loop - f1[NO_MEMORY].mean(axis=1)),
    }
    note = f"F1 per user, for {len(loop):,} users. The user agent alone has neither the log's models nor a memory."
    gains: Rows = {
        "Over the user agent alone, as a share": {"F1": checks["gain_over_user_agent"]},
        "From the loop's memory": {"F1": checks["gain_from_memory"]},
    }
    gained = Section("Gains in F1", gains, "Over the three ratios. * excludes zero.", differences=True)
    return Findings(checks, [Section("Liked or not", rows, note, chart="points"), gained])
