"""Agent4Rec's studies."""

from recgym.experiments.agent4rec.studies.ads import ads
from recgym.experiments.agent4rec.studies.causal import causal
from recgym.experiments.agent4rec.studies.fairness import fairness
from recgym.experiments.agent4rec.studies.feedback import augmentation, filter_bubble
from recgym.experiments.agent4rec.studies.paper import paper
from recgym.experiments.outcome import Design

STUDIES = {
    "paper": Design(paper, "llm"),
    "augmentation": Design(augmentation, "distilled"),
    "filter-bubble": Design(filter_bubble, "distilled"),
    "causal": Design(causal, "distilled"),
    "ads": Design(ads, "llm"),
    "fairness": Design(fairness, "distilled"),
}
