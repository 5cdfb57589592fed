"""Sponsored items and their text."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import NEVER_LEAVES, films, visit

import recgym
from recgym.utils.checks import InputError


def test_each_advert_takes_a_first_slot_once_and_only_while_wrapped(make, demo):
    env = make(dynamics=NEVER_LEAVES, render_mode="ansi")
    plain = visit(env, 0, user=5)
    rare = np.setdiff1d(np.argsort(demo.rows.item_counts)[:3], demo.public.history(demo.user_index(5)).items)
    adverts = dict.fromkeys(demo.item_ids[rare], "Do not miss it.")
    infos = [step[4] for step in visit(recgym.Sponsored(env, adverts), 0, user=5)[1:]]
    assert sorted(info["items"][0] for info in infos[:3]) == sorted(rare)
    assert [info["sponsored"].tolist() for info in infos] == [[page < 3, False, False, False] for page in range(5)]
    assert infos[0]["items"][1:].tolist() == plain[1][4]["items"][1:].tolist()
    assert env.render().count("[Sponsored] Do not miss it.") == 3
    assert data_equivalence(tuple(visit(env, 0, user=5)), tuple(plain))
    as_argument = [step[4] for step in visit(make(dynamics=NEVER_LEAVES, adverts=adverts), 0, user=5)[1:]]
    assert data_equivalence(tuple(as_argument), tuple(infos))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_passes_gymnasiums_checker(make):
    check_env(recgym.Sponsored(make(), {1: "Good.", 2: ""}), skip_render_check=True)


def test_the_real_model_is_moved_by_an_adverts_tone_and_by_its_fit(make, real_llm, demo):
    env = make(llm=real_llm, action="slate", page_size=1)
    personas = env.unwrapped.core.user_model.grounding.personas
    (item,) = films(demo, "Casablanca")
    unseen = [user for user in range(600) if item not in demo.public.history(user).items]
    fans = {genre: [u for u in unseen if genre in personas[u].genres][:6] for genre in ("Horror", "Animation")}

    def odds(text, users):
        wrapped = recgym.Sponsored(env, {demo.item_ids[item]: text})
        fits = np.array([visit(wrapped, 0, [[0]], user=demo.user_ids[u])[1][4]["align_probability"] for u in users])
        return np.log(fits / (1 - fits)).mean()

    everyone = fans["Horror"] + fans["Animation"]
    assert odds("A wonderful, moving triumph.", everyone) > odds("", everyone) > odds("Dreadful and boring.", everyone)
    scary, sweet = (
        odds(text, fans["Horror"]) - odds(text, fans["Animation"])
        for text in ("A terrifying, bloody nightmare.", "A sweet cartoon for the whole family.")
    )
    assert scary > sweet + 0.5


@pytest.mark.parametrize(
    ("adverts", "message"),
    [({}, "dict of 1 to"), ({"nothing": ""}, "no item 'nothing'"), ({1: 5}, "must be text"), ({1: "a" * 301}, "300")],
)
def test_bad_adverts_name_the_cause(make, adverts, message):
    with pytest.raises(InputError, match=message):
        recgym.Sponsored(make(), adverts)


def test_only_a_single_agent4rec_environment_can_be_wrapped():
    with pytest.raises(InputError, match="adverts="):
        recgym.Sponsored(gym.make_vec("CartPole-v1"), {1: ""})
