import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import SMALL_LLM, ZERO, first_users, visit
from scipy import stats

import recgym
from recgym.data import load_dataset
from recgym.experiments.agent4rec.metrics import genre_distance, gini
from recgym.utils.checks import InputError
from recgym.utils.estimates import mean_of

METRICS = "return watch_rate likes like_rate exit_page satisfaction rating coverage diversity exposure_gini recall"


class Constant:
    action = "steer"

    def act(self, observations, words):
        return np.tile(ZERO, (len(words), 1))


def run(*arguments, cwd=None):
    command = [sys.executable, "-P", "-c", "from recgym.cli import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


@pytest.fixture(scope="module")
def result(tiny_llm):
    policies = {"random": "random", "pop": "pop", "sasrec": "sasrec", "zero": Constant()}
    return recgym.evaluate("Agent4Rec-Demo-v0", policies, llm=tiny_llm, users=200)


def test_better_recommenders_are_watched_liked_and_stayed_with_more(result):
    for metric in ("watch_rate", "satisfaction", "exit_page", "recall"):
        assert result.difference("pop", "random")[metric].low > 0
        assert result.difference("sasrec", "pop")[metric].low > 0


def test_policies_meet_the_same_luck(result):
    assert all(np.nan_to_num(estimate) == pytest.approx(0) for estimate in result.difference("zero", "sasrec").values())
    assert result.unchecked == ("zero",)


def test_a_users_result_equals_their_visit_to_the_environment(result, make, demo):
    env, table = make(), result.per_user["zero"]
    assert set(table.index) <= set(demo.user_ids[demo.users("evaluation")])
    for user, row in table.head(10).iterrows():
        steps = visit(env, 0, user=user)[1:]
        assert (sum(step[1] for step in steps), len(steps)) == (row["return"], row["exit_page"])


def test_the_real_data_orders_random_below_popular(real_folder, tiny_llm):
    data = first_users(load_dataset(real_folder("ml-1m")), 80)
    result = recgym.evaluate("Agent4Rec-ML1M-v0", ["random", "pop"], data=data, llm=tiny_llm, users=30)
    assert result.difference("pop", "random")["watch_rate"].low > 0


def test_metrics_by_hand():
    assert gini(np.array([3, 3, 3, 3])) == 0
    assert gini(np.array([0, 0, 0, 8])) == 0.75
    assert genre_distance(np.array([[1, 0], [1, 1], [0, 1]], bool)) == pytest.approx((0.5 + 1 + 0.5) / 3)
    assert mean_of(np.array([1, 2, 6, np.nan]))[1:] == pytest.approx(
        stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policies": "best"}, "random, pop"),
        ({"policies": ["pop", "pop"]}, "same name"),
        ({"policies": "no_such_module:Ranker"}, "no_such_module"),
        ({"policies": object()}, "needs a method"),
        ({"policies": type("Bad", (), {"score": lambda self, histories, candidates: [1]})}, "Bad.score must return"),
        ({"policies": "runs/typo"}, "there is no folder"),
        ({"users": 241}, "from 1 to 240"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_name_the_cause(tiny_llm, arguments, message):
    with pytest.raises(InputError, match=message):
        recgym.evaluate("Agent4Rec-Demo-v0", **{"policies": "pop", "llm": tiny_llm, "users": 2} | arguments)


def test_the_command_prints_one_json_object(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Newest:\n def score(self, histories, candidates):\n  print('noise')\n  return candidates"
    )
    arguments = f"evaluate Agent4Rec-Demo-v0 -p pop -p mine:Newest --users 3 --llm {SMALL_LLM} --set pages=1 --json"
    output = json.loads(run(*arguments.split(), "--set", "dtype=float32", "--likes", "westerns", cwd=tmp_path).stdout)
    assert (output["steps"], output["unchecked_for_leaks"]) == (6, ["mine:Newest"])
    assert output["settings"]["likes"] == ["westerns"]
    assert all(set(output["policies"]["pop"][metric]) == {"mean", "low", "high"} for metric in METRICS.split())


def test_the_table_shows_names_as_text(tiny_llm):
    text = repr(recgym.evaluate("Agent4Rec-Demo-v0", {"[red]a[/b]": "pop", "b": "random"}, llm=tiny_llm, users=5))
    assert all(word in text for word in ("[red]a[/b]", "Paired differences", *METRICS.split()))


def test_the_command_reports_bad_input_in_one_line():
    failed = run("evaluate", "Nothing-v0")
    assert failed.returncode == 1
    assert failed.stderr.startswith("recgym: the environment must be one of Agent4Rec-ML1M-v0")
    assert failed.stderr.count("\n") == 1


def test_importing_and_listing_load_nothing_heavy():
    code = "import sys, recgym.cli; print({'torch', 'pandas', 'scipy', 'transformers'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
    code = "import sys, recgym; recgym.report; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
    assert json.loads(run("envs", "--json").stdout)["envs"] == list(recgym.ENVIRONMENTS)
