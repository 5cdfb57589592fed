"""The mean gain of `afl` over several data sets, from stored runs of AFL's paper study."""

import argparse

import numpy as np
from common import print_table

import recgym


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    gains = [recgym.load_run(run).results["tables"]["What afl gains"]["sasrec"] for run in parser.parse_args().runs]
    rows = []
    for name in gains[0]:
        means, highs = (np.array([gain[name][part] for gain in gains]) for part in ("mean", "high"))
        margin = np.linalg.norm(highs - means) / len(gains)  # the data sets are independent
        rows.append([name, f"{means.mean():+.3f} ± {margin:.3f}"])
    print_table(["afl", "Mean over the data sets"], rows)


if __name__ == "__main__":
    main()
