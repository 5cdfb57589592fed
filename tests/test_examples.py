import runpy
from pathlib import Path


def example(name):
    return runpy.run_path(str(Path(__file__).parent.parent / "examples" / f"{name}.py"))["main"]


def test_stock_sb3(tiny_llm):
    assert example("stock_sb3")(steps=4096, llm=tiny_llm) > 3


def test_own_recommender(tiny_llm):
    result = example("own_recommender")(llm=tiny_llm, users=200)
    assert result.difference("ALS", "pop")["recall"].low > 0
    assert result.unchecked == ()


def test_own_reward(tiny_llm, tmp_path):
    result = example("own_reward")(out=tmp_path, steps=80_000, llm=tiny_llm, eval_users=240)
    assert result.policy.training["reward"].startswith("delight")
    assert result.evaluation.difference("ppo", "sasrec")["rating"].low > 0
