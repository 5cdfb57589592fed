"""Train Stable-Baselines3's PPO yourself, on 256 visits at a time, and score it on other users."""

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

import recgym


def main(env_id="Agent4Rec-Demo-v0", steps=300_000, visits=64, **settings):
    env = recgym.make_sb3_env(env_id, 256, user_model="distilled", **settings)
    model = PPO("MultiInputPolicy", env, n_steps=16, batch_size=1024, policy_kwargs={"log_std_init": -1.5}, seed=0)
    model.learn(steps)

    llm_users = recgym.make_sb3_env(env_id, 16, seed=0, users="evaluation", **settings)
    mean, _ = evaluate_policy(model, llm_users, n_eval_episodes=visits)
    return mean


if __name__ == "__main__":
    print(f"Films watched per visit by the LLM user: {main():.2f}")
