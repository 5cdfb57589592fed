"""The fixed recommenders on the LLM user and on its distilled copy, with the same users and luck."""

from common import ENV, arguments, interval, print_table
from scipy.stats import kendalltau

import recgym
from recgym.policies import RANKERS

METRICS = {"return": 2, "watch_rate": 3, "like_rate": 3, "exit_page": 2, "satisfaction": 2, "recall": 3, "ndcg": 3}


def main() -> None:
    options = arguments(__doc__, users=200).parse_args()
    original, copy = (
        recgym.evaluate(ENV, list(RANKERS), users=options.users, llm=options.llm, user_model=model).per_user
        for model in ("llm", "distilled")
    )
    rows = [[name, *(interval(original[name][metric], n) for metric, n in METRICS.items())] for name in RANKERS]
    print_table([f"LLM user, {options.users} users", *(f"`{metric}`" for metric in METRICS)], rows)

    rows = []
    for name in RANKERS:
        theirs, ours = original[name]["return"], copy[name]["return"]
        rows.append([name, interval(ours, 2), interval(100 * (ours - theirs) / theirs.mean(), 1)])
    print_table(["Distilled user", "`return`", "Gap to the LLM user, %"], rows)
    means = [[result[name]["return"].mean() for name in RANKERS] for result in (original, copy)]
    print(f"Kendall's tau: {kendalltau(*means).statistic:.2f}")


if __name__ == "__main__":
    main()
