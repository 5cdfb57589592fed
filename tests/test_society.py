"""AgentCF's agents: their rewrites, their training, and their files."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import Hashing, Spy
from hypothesis import given
from hypothesis import strategies as st

from recgym import InputError, Society
from recgym.data.samples import sampled
from recgym.memory.society import Description, ItemAgent, Pair, Profile, Recipe, Trainer, UserAgent, training
from recgym.memory.society.founding import described
from recgym.memory.society.reading import expectations, settled

LLM = Hashing()
WORDS = st.lists(st.text("abcdefg", min_size=1, max_size=3), max_size=16, unique=True).map(tuple)


@pytest.fixture(scope="module")
def public(small_data):
    return sampled(small_data, size=20).public


@pytest.fixture(scope="module")
def society(public):
    return Trainer(public, LLM).society()


def test_a_wrong_choice_becomes_a_dislike_until_that_is_liked():
    western, musical = Description("A", ("Western", "old"), ("B",)), Description("C", ("Musical", "old"))
    user = UserAgent().reflecting(western, mistaken=musical).having("A", Profile())
    expected = "I like: Western; old. I avoid: Musical. I am curious about: B. My favorite films: A."
    assert (user.memory.text("film"), user.earlier[0].text("film")) == (expected, "I enjoy films.")
    assert "Musical" not in user.memory.prompt("film")
    assert user.reflecting(musical).memory[:2] == (("old", "Musical", "Western"), ())


@given(st.lists(st.tuples(WORDS, WORDS), max_size=50))
def test_memories_stay_bounded(meetings):
    user, item = UserAgent(), ItemAgent(Description("T", ()), {})
    for number, (traits, fans) in enumerate(meetings):
        user = user.reflecting(Description("", traits, fans), Description("", fans)).having(str(number), user.memory)
        item = item.adopted(user.memory)
    assert sum(map(len, user.memory)) <= 29
    assert max(len(item.memory.fans) * 2, len(user.earlier)) <= 32
    assert max(map(len, (item.notes, *user.notes))) <= 48


def test_two_adopters_in_one_batch_both_count(public):
    (item,) = popular = public.item_counts.argsort()[-1:]
    users = public.users[public.items == item][:2]
    alone = public.select(np.isin(public.users, users) & np.isin(public.items, popular))
    planted = tuple(zip(users.tolist(), ("kites", "fossils"), strict=True))
    assert {"kites", "fossils"} <= set(Trainer(alone, LLM, Recipe(planted=planted)).society().items[item].memory.fans)


@pytest.mark.parametrize("side", ["user", "item"])
def test_a_rewrite_that_spoils_a_training_choice_is_dropped(society, side):
    def right(fork, pairs):
        pairs = np.array(pairs)
        return np.count_nonzero(np.diff(fork.fits(pairs[:, 0], pairs[:, 1:])) < 0)

    harms = {True: 0, False: 0}
    for user, real, other in society.pairs:
        pair = Pair(user, other, real) if side == "user" else Pair((user + 1) % 20, real, other)
        own = [p for p in society.pairs if (p.user == user if side == "user" else p.taken == real)][-8:]
        for checked in harms:
            fork = society.fork()
            for _ in range(3):
                getattr(fork, f"rewrite_{side}")(pair, checked=checked)
            harms[checked] += right(fork, own) < right(society, own)
    assert harms[True] == 0 < harms[False]


def test_negatives_are_popular_new_and_shown_in_either_place(public, society):
    users, taken, others = np.array(society.pairs).T
    assert sorted(zip(users, taken, strict=True)) == sorted(zip(public.users, public.items, strict=True))
    assert not public.holds(users, others).any()
    assert public.item_counts[others].mean() > 1.5 * public.item_counts.mean()
    # Without memories every pair ties, and the first place wins.
    assert 0.35 < np.mean(training.chooses_right(Trainer(public, LLM).society(0), Hashing(0), society.pairs)) < 0.65
    assert np.mean(training.chooses_right(society, LLM, society.pairs)) > 0.9


def test_an_item_without_adopters_has_the_fans_of_one_with(public, society):
    trained = society.descriptions(np.flatnonzero(public.item_counts))
    cold = society.descriptions(np.flatnonzero(public.item_counts == 0))
    assert min(max(len({*item.fans} & {*other.fans}) for other in trained) for item in cold) >= 10
    assert {len(item.memory.fans) for item in society.items} == {16}


def test_the_reading_skips_only_items_that_cannot_come_first(society):
    users, items = np.arange(20), np.random.default_rng(0).integers(len(society.items), size=(20, 10))
    read = Spy(Hashing(50)), "film", society.profiles(users), society.titles(items)
    scores = settled(*read, fits := society.fits(users, items))
    assert 0 < len(read[0].asked) < items.size
    assert (scores.argmax(axis=1) != fits.argmax(axis=1)).any()
    assert (scores != fits)[np.arange(20), scores.argmax(axis=1)][(scores != fits).any(axis=1)].all()


def test_a_stopped_training_resumes_where_it_was(public, society, tmp_path, monkeypatch):
    class Stopping(Spy):
        def score(self, queries):
            if len(list(tmp_path.glob("society*.safetensors"))) > 3:
                raise KeyboardInterrupt
            return super().score(queries)

    monkeypatch.setenv("RECGYM_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        Trainer(public, first := Stopping(LLM)).society()
    assert Trainer(public, second := Spy(LLM)).society().to_bytes() == society.to_bytes()
    assert {query.prefix for query in first.asked} & {query.prefix for query in second.asked} == {"My favorite items:"}


def test_a_society_is_saved_whole_and_replaces_no_other_file(society, tmp_path):
    society.save(path := tmp_path / "new" / "society.json")
    society.save(path)
    assert Society.load(path).fingerprint == society.fingerprint
    stored = json.loads(path.read_text("utf-8"))
    for change, message in [
        ({"society_format": 2}, "upgrade"),
        ({"pairs": [[0, 0, 9999]]}, "damaged"),
        ({"users": [{"id": 4}]}, "4 among the users lacks"),
    ]:
        path.write_text(content := json.dumps(stored | change))
        with pytest.raises(InputError, match=message):
            Society.load(path)
        with pytest.raises(InputError, match="choose another"):
            society.save(path)
        assert path.read_text() == content


def test_format_1_opens():
    society = Society.load(Path(__file__).parent / "formats" / "society-1.json")
    assert (
        society.user("u1")
        == "I like: Western. I avoid: Musical. I am curious about: Rio Bravo. My favorite films: Shane."
    )
    assert society.user_past("u1") == ["I enjoy films."]
    assert society.item(item_id=7) == "Shane (Western). Its fans also like: Rio Bravo."
    assert (society.pairs, society.items[0].notes) == ([(0, 0, 1)], {"Rio Bravo": 1.0})


def test_the_real_model_describes_items_and_reads_memories(demo, real_llm):
    titles = ["The Shining", "Toy Story", "Airplane!", "Titanic", "Finding Nemo", "The Exorcist"]
    catalog = replace(demo.catalog.select(np.array(list(map(demo.titles.index, titles)))), noun="film")
    traits = [set(item.traits) for item in described(catalog, real_llm)]
    assert (traits[0] | traits[5]) & {"scary", "dark", "violent"} and not traits[1] & {"scary", "violent"}
    profiles = [Profile(("Horror",), favourites=("Psycho",)), Profile(("Animation",), favourites=("Shrek",))]
    scores = expectations(real_llm, "film", profiles, np.array([titles[:2]] * 2, object))
    assert np.diff(scores[0]) < np.diff(scores[1])
