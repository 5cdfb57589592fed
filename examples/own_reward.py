"""Train for your own reward: here films that the user loves, less a point for each that lets them down."""

import recgym


def delight(info):
    ratings = info["ratings"][info["watched"]]
    return (ratings == 5).sum() - (ratings <= 2).sum()


def main(env_id="Agent4Rec-Demo-v0", out="runs/delight", steps=300_000, **settings):
    return recgym.train(env_id, "ppo", out=out, steps=steps, reward=delight, **settings)


if __name__ == "__main__":
    result = main()
    print(result)
    print("For someone who rated film 1 with 5 stars and film 2 with 2:", result.policy.recommend({1: 5, 2: 2}))
