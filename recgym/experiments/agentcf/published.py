"""The figures of AgentCF (arXiv 2310.09233) on its dense CDs sample, with gpt-3.5-turbo."""

from recgym.data import Dataset

_SCORES = {"sasrec": 0.4676, "llmrank": 0.4946, "agentcf": 0.5328, "agentcf-r": 0.5405, "No item agents": 0.5128}


def score_of(name: str, dataset: Dataset) -> dict[str, float]:
    """A column with the paper's `ndcg@10`, where it is for this data set."""
    same = dataset.candidates is not None and (len(dataset.user_ids), len(dataset.item_ids)) == (100, 269)
    return {"paper": _SCORES[name]} if same and name in _SCORES else {}
