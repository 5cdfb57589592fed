"""The parts of Agent4Rec's audit in order, and their targets."""

from recgym.experiments.agent4rec.auditing import pages, stars, taste, traits
from recgym.experiments.agent4rec.auditing.alignment import opinions
from recgym.experiments.agent4rec.auditing.questions import draw_samples
from recgym.experiments.agent4rec.auditing.ranking import Contest
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.checks import Check, Examination
from recgym.policies import load_policies
from recgym.utils.checks import InputError

DEFAULT_USERS = 300
_EXAMPLE_VISITS = 8
_UNVALIDATED = (
    "A rating log has no impressions, exits or satisfaction. So nothing here validates how much a user watches, when "
    "they leave, their satisfaction and complaints, or their response to adverts: those follow assumed rules."
)
CHECKS = {
    "accuracy_1to1": Check("Tells its own items from unrated ones", "at least", 0.88),
    "f1_1to9": Check("Finds them among nine times as many", "at least", 0.60),
    "auc_popularity_matched": Check("Tells them from equally popular ones", "at least", 0.84),
    "gain_over_popularity": Check("Is more accurate than popularity alone", "above", 0),
    "gain_from_persona": Check("Is more accurate than another user's persona", "above", 0),
    "auc_cold_items": Check("Judges items as if they had no interactions", "at least", 0.75),
    "auc_language_model": Check("Has a language model that knows more than fame", "above", 0.5),
    "rating_rmse": Check("Expects the real stars", "at most", 0.87),
    "rating_distance": Check("Gives stars in the real proportions", "at most", 0.05),
    "position_effect": Check("Ignores an item's slot", "at most", 0.03),
    "pick_slope": Check("Watches more of a better page", "above", 0.3),
    "ranking_tau": Check("Orders recommenders as real test rows do", "at least", 0.85, full=True),
    "calibration_error": Check("Is right as often as it is sure", "at most", 0.05, full=True),
    "trait_agreement": Check("Differs by trait in the real direction", "at least", 1, full=True),
    "sasrec_advantage": Check("Does not favour its own reward model's kind", "at most", 0.05, full=True),
    "title_reliance": Check("Judges new items as well without their titles", "at most", 0.05, full=True),
    "wording_tau": Check("Keeps that order under another prompt", "at least", 0.85, full=True),
    "exit_tau": Check("Keeps that order under other exit rules", "at least", 0.85, full=True),
    "time_split_gain": Check("Beats popularity on users' later items", "above", 0, full=True),
}


def examine(simulation: PageSimulation, users: int | None, full: bool) -> Examination:
    asked = simulation.users(users, DEFAULT_USERS)
    samples = draw_samples(simulation.dataset, asked, simulation.seed)
    if len(samples) < 2:
        raise InputError(f"the audit needs at least 2 users with test rows, and found {len(samples)}")

    judged = opinions(simulation, samples)
    parts = [taste.alignment(judged), stars.ratings(simulation, asked)]
    parts += [pages.position(simulation, samples), pages.picks(simulation, samples)]
    if full:
        third = max(len(samples) // 3, 2)
        contest = Contest(simulation, asked[: 2 * third])
        visits = contest.visits
        parts += [taste.calibration(judged), contest.order(), traits.by_tier(simulation.dataset, visits.values())]
        parts += [contest.reward_swap(), contest.robustness(third)]
        parts += [taste.hidden_titles(simulation, samples, judged, third), taste.time_split(simulation, asked[:third])]
    else:
        simulation.fit(examples := load_policies("pop"))
        visits = simulation.visit(examples, asked[:_EXAMPLE_VISITS])

    known_share = len(simulation.dataset.known) / len(simulation.dataset.rows)
    about = (
        f"{len(samples):,} users, who know {known_share:.0%} of their history. The targets are set for MovieLens-1M."
    )
    return Examination(parts, visits, len(samples), [about, _UNVALIDATED])
