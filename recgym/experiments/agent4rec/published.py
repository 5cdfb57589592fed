"""Other people's figures for MovieLens-1M, which audits and studies show beside their own."""

# Agent4Rec (Zhang et al., 2024, arXiv 2310.10108), with GPT-3.5. Table 1, by the number of unrated items per real one:
ALIGNMENT = {
    1: {"accuracy": 0.6912, "recall": 0.7460, "precision": 0.6914, "f1": 0.6982},
    2: {"accuracy": 0.6466, "recall": 0.7602, "precision": 0.5058, "f1": 0.5874},
    3: {"accuracy": 0.6675, "recall": 0.7623, "precision": 0.4562, "f1": 0.5433},
    9: {"accuracy": 0.6175, "recall": 0.7753, "precision": 0.2139, "f1": 0.3232},
}
# Table 2. Of its N_like column only MF's could be checked, against the released logs.
VISITS = {
    "random": {"watch_rate": 0.312, "like_rate": 0.269, "exit_page": 2.99, "satisfaction": 2.93},
    "pop": {"watch_rate": 0.398, "like_rate": 0.360, "exit_page": 3.01, "satisfaction": 3.42},
    "mf": {"watch_rate": 0.488, "likes": 6.07, "like_rate": 0.462, "exit_page": 3.17, "satisfaction": 3.80},
    "multvae": {"watch_rate": 0.495, "like_rate": 0.452, "exit_page": 3.10, "satisfaction": 3.75},
    "lightgcn": {"watch_rate": 0.502, "like_rate": 0.465, "exit_page": 3.02, "satisfaction": 3.85},
}
# From its released code's logs: accuracy at 20, and the shares of 1 to 5 stars with LightGCN.
OFFLINE = {
    "mf": {"recall": 0.1485, "ndcg": 0.3546},
    "multvae": {"recall": 0.1603, "ndcg": 0.3539},
    "lightgcn": {"recall": 0.1749, "ndcg": 0.3929},
}
STAR_SHARES = (0.0, 0.0, 0.078, 0.752, 0.169)

# Agents that are only prompted. RecAgent's and SimUSER's figures are those in SimUSER (arXiv 2504.12722).
ZERO_SHOT = {
    "RecAgent": {"accuracy_1to1": 0.5807, "f1_1to1": 0.6205, "f1_1to3": 0.5181, "f1_1to9": 0.3362},
    "Agent4Rec": {"accuracy_1to1": ALIGNMENT[1]["accuracy"]}
    | {f"f1_1to{m}": row["f1"] for m, row in ALIGNMENT.items()},
    "SimUSER": {"accuracy_1to1": 0.7912, "f1_1to1": 0.7771, "f1_1to3": 0.6373, "f1_1to9": 0.4972},
}
