"""How often batch size flips a decision, in float32 and in bfloat16, and how often the two dtypes disagree."""

import numpy as np
from common import arguments, print_table
from scipy.stats import binomtest

from recgym.envs.agent4rec import Agent4RecCore
from recgym.llm import load_llm
from recgym.models import top_items
from recgym.policies import RANKERS


def main() -> None:
    parser = arguments(__doc__, users=24)
    parser.add_argument("--ungrounded", action="store_true", help="let the language model decide alone")
    options = parser.parse_args()
    settings = {"llm": options.llm, "dtype": "float32", "grounding": not options.ungrounded}
    core = Agent4RecCore(options.users, data="ml-1m", action="slate", page_size=12, **settings)
    dataset = core.dataset
    users = dataset.users("evaluation")[: options.users]
    # Good and bad films, so that many decisions are close.
    rankers = [RANKERS[name]().fit(dataset.public) for name in ("random", "pop", "sasrec")]
    pages = np.hstack([top_items(ranker, dataset.public, users, 4) for ranker in rankers])

    def decisions(dtype: str, batches: int) -> np.ndarray:
        llm = core.user_model.taste.llm = load_llm(options.llm, dtype=dtype)  # one calibration serves both
        llm.forget()
        core.reset(core.lanes, [0] * len(users), [{"user": user} for user in dataset.user_ids[users]])
        infos = [core.step(lanes, pages[lanes]).info for lanes in np.array_split(core.lanes, batches)]
        return np.concatenate([10 * info["aligned"] + info["ratings"] for info in infos])

    single, half = ([decisions(dtype, batches) for batches in (1, len(users))] for dtype in ("float32", "bfloat16"))
    pairs = {
        "float32, alone or batched": single,
        "bfloat16, alone or batched": half,
        "bfloat16 or float32": (half[0], single[0]),
    }
    rows = []
    for name, (one, other) in pairs.items():
        flips = int((one != other).sum())
        rows.append([name, f"{flips} of {one.size}", f"{binomtest(flips, one.size).proportion_ci().high:.1%}"])
    print_table(["Compared", "Slots decided otherwise", "Upper 95% bound"], rows)


if __name__ == "__main__":
    main()
