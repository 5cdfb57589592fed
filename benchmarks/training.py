"""Train every algorithm on the distilled user, then compare them with fixed policies on the LLM user."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import ENV, arguments, interval, print_table

import recgym
from recgym.data import Interactions
from recgym.envs.agent4rec.actions import SIGNALS
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.policies.agent4rec.online import OnlineSASRec

SEEDS = (0, 1, 2)


@dataclass
class ConstantAction:
    weights: np.ndarray
    action = "steer"

    def act(self, observations: dict, words: list[str]) -> np.ndarray:
        return np.tile(self.weights, (len(words), 1))


class ConstantSlate:
    """The four most popular films, on every page."""

    action = "slate"

    def fit(self, public: Interactions) -> None:
        self.slate = np.argsort(-public.item_counts)[:4]

    def act(self, observations: dict, words: list[str]) -> np.ndarray:
        return np.tile(self.slate, (len(words), 1))


class RepeatedSlate:
    """A good personal first page, again and again."""

    action = "slate"

    def fit(self, public: Interactions) -> None:
        self.ranker = OnlineSASRec().fit(public)

    def act(self, observations: dict, words: list[str]) -> np.ndarray:
        first_page = observations["shown"][:, :4]
        return first_page if first_page.min() >= 0 else self.ranker.act(observations, words)


def best_constant_action(llm: str) -> ConstantAction:
    """By the cross-entropy method, on the distilled user and the training users."""
    simulation = PageSimulation(ENV, {"llm": llm, "user_model": "distilled", "reward": "expected_watched"}, 0, 1000)
    rng, mean, spread = np.random.default_rng(0), np.zeros(len(SIGNALS)), np.full(len(SIGNALS), 0.3)
    for seed in range(10):
        users = rng.choice(simulation.core.users, 1000, replace=False)
        tried = rng.normal(mean, spread, (24, len(SIGNALS))).clip(-1, 1)
        visits = [simulation.run(ConstantAction(weights), users, [seed] * len(users), {}) for weights in tried]
        best = tried[np.argsort([sum(sum(visit.rewards) for visit in run) for run in visits])[-6:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.03
    print("Best constant action:", dict(zip(SIGNALS, mean.round(2).tolist(), strict=True)), "\n")
    return ConstantAction(mean)


def compare(title: str, policies: dict[str, object], users: int, llm: str) -> dict[str, pd.Series]:
    tables = recgym.evaluate(ENV, {"sasrec": "sasrec"} | policies, users=users, llm=llm).per_user
    returns = {name: table["return"] for name, table in tables.items()}
    base = returns["sasrec"]
    rows = [
        [
            name,
            interval(mine, 2),
            interval(100 * (mine - base) / base.mean(), 1),
            interval(tables[name]["satisfaction"], 2),
        ]
        for name, mine in returns.items()
    ]
    print_table([f"{title}, {users:,} users", "`return`", "Gain over sasrec, %", "`satisfaction`"], rows)
    return returns


def main() -> None:
    parser = arguments(__doc__, users=1000)
    parser.add_argument("--fewer-users", type=int, default=300, help="for all but the main comparison")
    parser.add_argument("--other-llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    options = parser.parse_args()
    timings = []

    def trained(name: str, algo: str, **arguments: object) -> object:
        run = recgym.train(ENV, algo, out=options.out / name, eval_users=1, llm=options.llm, **arguments)
        timings.append([name, f"{run.policy.training['steps']['distilled']:,}", f"{run.seconds:.0f}"])
        return run.policy

    ppo = {f"ppo, seed {seed}": trained(f"ppo-{seed}", "ppo", seed=seed) for seed in SEEDS}
    untrained = {f"untrained, seed {seed}": trained(f"untrained-{seed}", "ppo", seed=seed, steps=0) for seed in SEEDS}
    others = {algo: trained(algo, algo) for algo in ("a2c", "sac", "td3", "dqn")}
    others["ppo, query"] = trained("ppo-query", "ppo", action="query")
    print_table(["Run", "Steps", "Seconds"], [row for row in timings if row[1] != "0"])
    others["best constant action"] = best_constant_action(options.llm)

    returns = compare("LLM user", ppo | untrained, options.users, options.llm)
    for trained_name, untrained_name in zip(ppo, untrained, strict=True):
        print(f"{trained_name} less untrained: {interval(returns[trained_name] - returns[untrained_name], 2)}\n")
    tricks = {"repeated slate": RepeatedSlate(), "constant slate": ConstantSlate(), "top-rated only": "toprated"}
    others = {"ppo, seed 0": ppo["ppo, seed 0"], **others, "sasrec-online": "sasrec-online", **tricks}
    compare("LLM user", others, options.fewer_users, options.llm)
    compare(options.other_llm, ppo, options.fewer_users, options.other_llm)


if __name__ == "__main__":
    main()
