"""With the real small model: the rationale and the feedback matter."""

import numpy as np
import pytest

from recgym.experiments.afl.simulation import LoopSimulation
from recgym.experiments.afl.variants import Misleading
from recgym.policies.afl import FeedbackAgent


@pytest.fixture(scope="module")
def loop(small_data, real_llm):
    simulation, agent = LoopSimulation("AFL-v0", {"data": small_data, "llm": real_llm}, 0), FeedbackAgent()
    simulation.fit({"afl": agent})
    users = simulation.dataset.users("all")[:16]
    return simulation, agent, users, lambda policy: simulation.visit({"": policy}, users)[""]


class Shuffled:
    """Hands the agent each case's reason, in words and numbers, from the case before it."""

    def __init__(self, agent):
        self.agent = agent

    def act(self, observations, words):
        said = {name: np.roll(v, 1, axis=0) for name, v in observations.items() if name.startswith(("reason", "meets"))}
        return self.agent.act(observations | said, np.roll(words, 1).tolist())


def second_proposals(visits):
    return visits.per_round("item", -1)[:, 1]


def test_a_fitting_rationale_is_accepted_more_often_than_a_mismatched_one(loop):
    simulation, agent, users, _ = loop

    class Once:
        rounds = 1

        def __init__(self, opening):
            self.opening = opening

        def act(self, observations, words):
            choices, rationales = agent.act(observations, words)
            return choices, [text.replace("Because you liked", self.opening) for text in rationales]

    policies = {"fitting": Once("Because you liked"), "scornful": Once("It is awful, even worse than")}
    policies["mismatched"] = Misleading(agent, simulation.dataset.catalog)
    visits = simulation.visit(policies, users[:10], draws=5)
    fitting, scornful, mismatched = (found.metrics["accept_rate"].mean() for found in visits.values())
    assert fitting > max(mismatched, scornful)


def test_shuffled_reasons_change_the_next_proposals(loop):
    _, agent, _, play = loop
    heard, misheard = second_proposals(play(agent)), second_proposals(play(Shuffled(agent)))
    assert np.mean((heard != misheard)[heard >= 0]) > 0.3


def test_the_agent_follows_words_alone_and_remembers_them(loop):
    simulation, agent, users, _ = loop
    core, lanes = simulation.core, np.arange(8)
    core.reset(lanes, [0] * 8, [{"user": user} for user in simulation.dataset.user_ids[users[:8]]])
    observations = core.observe(lanes)
    observations["proposed"][:, 0] = first = agent.act(observations, [""] * 8)[0]
    observations["rejected"][lanes, first] = 1
    second = agent.act(observations, [""] * 8)[0]

    skipped = {name: values.copy() for name, values in observations.items()}
    skipped["rejected"][lanes, second] = 1
    third = agent.act(skipped, [""] * 8)[0]
    asked = [f"I want {simulation.dataset.titles[item]}." for item in observations["candidates"][lanes, third]]
    assert np.mean(agent.act(observations, asked)[0] == third) > 0.6

    observations["proposed"][:, 1] = first  # a later round, in which nothing is said
    assert np.mean(agent.act(observations, [""] * 8)[0] == third) > 0.6


def test_batch_size_changes_nothing(loop, real_llm):
    simulation, agent, users, play = loop
    together = play(agent).per_round("item", -1)[:3]
    real_llm.forget()
    for user, row in zip(users, together, strict=False):
        (alone,) = simulation.run(agent, np.array([user]), [0], {})
        assert [info["item"] for info in alone.infos] == row[row >= 0].tolist()
