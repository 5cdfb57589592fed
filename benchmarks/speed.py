"""Time every feature, on a small and a ten times larger input, with peak memory. docs/benchmarks.md has the method."""

import argparse
import platform

import torch
from timings import experiments, fitting, interfaces, large, peers, readers

from recgym.llm import DEFAULT_LLM

PARTS = {
    "peers": peers.main,
    "interfaces": interfaces.main,
    "experiments": experiments.main,
    "readers": readers.main,
    "recommenders": fitting.recommenders,
    "mf": fitting.beside_implicit,
    "society": fitting.society,
    "memory": large.memory,
    "large": large.main,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}; by default all.")
    parser.add_argument("--llm", default=DEFAULT_LLM)
    parser.add_argument("--dtype")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quantization", default="BF16", help="llama.cpp's; without AVX-512 BF16, Q8_0 is faster.")
    parser.add_argument("--only", default="", help="Only the rows whose names match this regular expression.")
    options = parser.parse_args()
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}, {options.llm}\n")
    for part in options.parts or PARTS:
        print(f"## {part}\n", flush=True)
        PARTS[part](options)


if __name__ == "__main__":
    main()
