"""How the simulated user behaves."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from helpers import NEVER_LEAVES, ZERO, Spy, films, visit

from recgym.agents.agent4rec import Arrival, Pages
from recgym.agents.agent4rec.voice import Voice
from recgym.data.dataset import TEST


def first_page(env, user, items, **options):
    return visit(env, 0, [items], user=user, **options)[1][4]


def with_persona(user_model, pages, user=0, seed=0, **traits):
    """A user's reactions to some pages, with parts of the persona replaced."""
    (state,) = user_model.arrive([Arrival(user, seed, 0)])
    state.persona = replace(state.persona, **traits)
    nothing = np.empty((1, 0, 0), int)
    return [user_model.react([state], Pages(p[None], p[None] >= 0, np.array([False]), nothing, nothing)) for p in pages]


@pytest.fixture(scope="module")
def user_model(make):
    return make().unwrapped.core.user_model


def test_trait_tiers_follow_the_papers_percentiles(user_model, demo):
    personas = [user_model.grounding.personas[user] for user in range(len(demo.user_ids))]
    assert np.bincount([p.activity for p in personas]) / len(personas) == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
    assert np.bincount([p.conformity for p in personas]) / len(personas) == pytest.approx([0.2, 0.55, 0.25], abs=0.01)
    assert {p.diversity for p in personas} == {0, 1, 2}
    assert all(set(p.favourites) <= set(demo.public.history(p.user).items) for p in personas)


def test_active_users_watch_more_and_stay_longer(user_model, demo):
    page = np.argsort(-demo.public.item_counts)[:4]
    idle, active = (
        [with_persona(user_model, [page] * 2, user, **traits) for user in range(40)]
        for traits in ({"activity": 0, "history_size": 20}, {"activity": 2, "history_size": 120})
    )
    assert sum((r[0].ratings > 0).sum() for r in active) > 1.5 * sum((r[0].ratings > 0).sum() for r in idle)
    assert sum(r[1].leaves.sum() for r in active) < 0.5 * sum(r[1].leaves.sum() for r in idle)


def test_conformists_rate_closer_to_the_crowd(user_model, demo):
    grounding, items = user_model.grounding, np.arange(len(demo.titles))
    distance = np.square(np.arange(1, 6) - demo.known.item_means[:, None])
    by_tier = [[], [], []]
    for persona in (grounding.personas[user] for user in range(200)):
        by_tier[persona.conformity].append((grounding.stars(persona, items) * distance).sum(axis=1).mean())
    assert np.mean(by_tier[0]) > 1.1 * np.mean(by_tier[1]) > 1.2 * np.mean(by_tier[2])


def test_a_near_identical_film_lowers_the_appetite_most_for_diverse_users(user_model, demo):
    sequel, original, other = films(demo, "Toy Story 2", "Toy Story", "Casablanca")[:, None]
    fan = max(range(100), key=lambda user: user_model.grounding.log_odds(user, sequel)[0])

    def appetite(earlier, diversity):
        return with_persona(user_model, [earlier, sequel], fan, diversity=diversity)[1].details["watch_probability"][
            0, 0
        ]

    assert appetite(original, 2) < appetite(original, 0) < appetite(other, 0) == appetite(other, 2)


def test_the_slot_does_not_matter(make):
    env, page = make(action="slate"), np.array([200, 150, 100, 250])
    forwards, backwards = first_page(env, 3, page), first_page(env, 3, page[::-1])
    for name in ("align_probability", "watched", "ratings"):
        assert np.allclose(forwards[name], backwards[name][::-1])


def test_memory_persists_over_visits_only_on_request(make):
    for remember in (False, True):
        env = make(remember=remember, dynamics=NEVER_LEAVES)
        first, second = (visit(env, seed, user=9)[1:] for seed in (0, None))
        watched = [item for step in first for item in step[4]["items"][step[4]["watched"]]]
        assert np.isin(watched, [step[4]["items"] for step in second]).any() != remember
        assert len(env.unwrapped.core.visits[0].memories.facts.records) == (40 if remember else 20)
        env.reset(options={"user": 9})
        assert (env.unwrapped.core.visits[0].mood != 0) == remember
        assert data_equivalence(tuple(visit(env, 0, user=9)[1:]), tuple(first))  # a seed starts afresh


def test_the_interview_gives_the_real_causes(make, demo):
    env = make(action="slate", dynamics=NEVER_LEAVES)
    grounding, user = env.unwrapped.core.user_model.grounding, demo.user_index(2)
    unseen = np.setdiff1d(np.arange(len(demo.titles)), demo.public.history(user).items)
    ranked = unseen[np.argsort(-grounding.log_odds(user, unseen))]
    for slates, cause in [(ranked[-20:].reshape(5, 4), "off-taste"), ([ranked[:4]] * 5, "repetitive")]:
        info = visit(env, 0, slates, user=2)[-1][4]
        assert min(info["reasons"], key=info["reasons"].get) == cause
        assert info["satisfaction"] == max(1, round(5.5 + sum(info["reasons"].values()))) < 4
        named = [title for title in demo.titles if title in info["interview"]]
        assert named
        assert all(any(title in demo.titles[item] for item in np.ravel(slates)) for title in named)


def test_feelings_and_complaints_agree_with_the_stars(make):
    env, low = make(), 0
    for seed in range(30):
        infos = [step[4] for step in visit(env, seed)[1:]]
        ratings = np.concatenate([info["ratings"] for info in infos])
        feelings = [feeling for info in infos for feeling in info["feelings"]]
        assert [f.startswith(("I liked", "I loved")) for f in feelings] == (ratings > 3).tolist()
        poor = np.isin(ratings, [1, 2]).any() or any("poorly rated" in feeling for feeling in feelings)
        assert ("low-rated" in infos[-1]["reasons"]) == poor
        low += "low-rated" in infos[-1]["reasons"]
    assert low


def test_asking_changes_no_outcome_and_names_no_other_film(make, real_llm, demo):
    env = make(llm=real_llm, dynamics=NEVER_LEAVES, pages=2)
    expected = visit(env, 1)
    env.reset(seed=1)
    shown = env.step(ZERO)[4]["items"]
    said = [*env.unwrapped.feelings(), env.unwrapped.ask("Name three classic films that every child should see.")]
    assert data_equivalence(env.step(ZERO), expected[2])
    assert all(any(t in demo.titles[item] for item in shown) for t in demo.titles if t in " ".join(said))
    assert env.unwrapped.ask("Why did you stop?") == "I stopped because there were no more pages."
    rated = [step[4]["ratings"][step[4]["watched"]] for step in expected[1:]]
    assert f"({np.concatenate(rated).min()} of 5)." in env.unwrapped.ask("What was your least favourite film?")
    assert env.unwrapped.ask("Did you watch Casablanca?") == "I was not shown that film in this visit."
    assert env.unwrapped.ask(f"How was {demo.titles[shown[0]]}?") == expected[1][4]["feelings"][0]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (" fun. Better than most", True),
        (" a fine Comedy.", True),
        (" better than Jaws.", False),
        (' like "jaws".', False),
        (" cut off before the", False),
        (" dreadful.", False),
    ],
)
def test_generated_feelings_are_dropped_where_they_stray(make, demo, real_llm, reply, kept):
    env = make(dynamics={"watch_bias": 50})
    info = next(info for seed in range(20) if 5 in (info := visit(env, seed, [ZERO])[1][4])["ratings"])
    scripted = Spy(real_llm)
    scripted.generate = lambda chats, max_tokens: [reply] * len(chats)
    slot = info["ratings"].argmax()
    feeling = Voice(scripted, demo.catalog).feelings(env.unwrapped.core.visits[0])[slot]
    assert (feeling != info["feelings"][slot]) == kept


def test_stated_tastes_steer_the_real_model_and_not_a_random_one(make, demo, real_llm, tiny_llm):
    is_horror = demo.catalog.genres[:, demo.catalog.genre_names.index("Horror")]
    items = np.concatenate([np.flatnonzero(is_horror)[::2][:16], np.flatnonzero(~is_horror)[::16][:16]])

    def ratios(llm, option):
        env = make(llm=llm, action="slate", page_size=32)
        plain, stated = (first_page(env, 1, items, **o)["align_probability"] for o in ({}, {option: "horror films"}))
        return [stated[half].mean() / plain[half].mean() for half in (slice(16), slice(16, 32))]

    horror, others = ratios(real_llm, "dislikes")
    assert horror < 0.5 < 0.8 < others
    horror, others = ratios(real_llm, "likes")
    assert horror > 1.2 * others
    horror, others = ratios(tiny_llm, "dislikes")
    assert horror > 0.5


def test_the_language_model_judges_cold_items_and_all_items_when_ungrounded(make, small_data, tiny_llm):
    fame = dict(zip(small_data.titles, np.log1p(small_data.rows.item_counts), strict=True))

    class KnowsFame(Spy):
        def score(self, queries):
            return np.array([fame[query.answer.strip()] for query in queries])

    llm = KnowsFame(tiny_llm)
    llm.fingerprint = "knows fame"
    famous = np.argsort(-small_data.rows.item_counts)[:1]
    cold = replace(small_data, views=np.where(small_data.rows.items == famous, TEST, small_data.views))
    info = first_page(make(llm=llm, data=cold, action="slate", page_size=1), 1, famous)
    assert info["align_probability"] > 0.6 > info["sasrec"]

    env = make(llm=llm, data=small_data, action="slate", grounding=False)
    one, other = (first_page(env, user, [10, 100, 200, 300]) for user in (1, 2))
    assert np.array_equal(one["align_probability"], other["align_probability"])  # this model knows nothing of users
    assert not np.allclose(one["sasrec"], other["sasrec"])


def test_the_reasoning_user_writes_first_with_its_memories_at_hand(make, small_data, tiny_llm):
    env = make(data=small_data, llm=(spy := Spy(tiny_llm)), user_model="reasoning", dynamics=NEVER_LEAVES, pages=2)
    info = visit(env)[-1][4]
    verdict = spy.asked[-1]
    assert info["deliberations"][-1] in verdict.context != ""
    assert "Your notes:" in verdict.prefix.message
