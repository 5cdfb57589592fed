"""The `recgym` command. Heavy modules load inside the commands, so that `--help` is instant."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

import recgym
from recgym.utils.checks import InputError

app = typer.Typer(help=recgym.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

EnvId = Annotated[str, typer.Argument(metavar="ID", help="An environment from `recgym envs`.")]
Llm = Annotated[str | None, typer.Option(help="A Hugging Face model's name or folder.")]
Data = Annotated[str | None, typer.Option(help="A data set's folder, for the ids that name no data set.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An environment argument, such as pages=3. Repeatable."),
]
Out = Annotated[Path | None, typer.Option(help="A new or empty folder to store the run in.")]
Seed = Annotated[int, typer.Option(help="The users' luck.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


@app.command()
def evaluate(
    env_id: EnvId,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            "-p",
            help="random, pop, toprated, content, itemknn, mf, lightgcn, multvae, sasrec, gru4rec, caser; "
            "sasrec-online in Agent4Rec; rec-agent and afl in AFL, with another base as afl+caser; "
            "bm25, llmrank, agentcf, agentcf-r and agentcf-h in AgentCF; "
            "agent in AgentSociety, and mean for its reviews; "
            "a trained policy's folder, or your own as module:name. Repeatable.",
            show_default="a few of these",
        ),
    ] = None,
    users: Annotated[
        int | None, typer.Option(help="Users who visit each policy.", show_default="50; 100 in AgentCF")
    ] = None,
    draws: Annotated[int, typer.Option(help="Visits per user; in AFL and AgentCF, with other candidates.")] = 1,
    seed: Seed = 0,
    likes: Annotated[list[str] | None, typer.Option(help="A taste that every user is given. Repeatable.")] = None,
    dislikes: Annotated[list[str] | None, typer.Option(help="The same for a distaste.")] = None,
    out: Out = None,
    llm: Llm = None,
    data: Data = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Compare recommenders on the same simulated users."""
    options = {name: phrases for name, phrases in (("likes", likes), ("dislikes", dislikes)) if phrases}
    visits = {"policies": policy or None, "users": users, "draws": draws, "seed": seed, "options": options}
    _run("evaluate", env_id, settings, as_json, out=out, llm=llm, data=data, **visits)


@app.command()
def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(help="The policy's folder. A stopped run in it is resumed.")],
    algo: Annotated[str, typer.Option(help="ppo or a2c; by environment also dqn, sac, td3 or maskable-ppo.")] = "ppo",
    steps: Annotated[int | None, typer.Option(help="Steps to train for.", show_default="by algorithm")] = None,
    llm_steps: Annotated[int, typer.Option(help="Steps to finish with on the LLM user.")] = 0,
    users: Annotated[
        int | None, typer.Option(help="Users in the final evaluation.", show_default="50; 100 in AgentCF")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the network and the training visits.")] = 0,
    llm: Llm = None,
    data: Data = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Train a Stable-Baselines3 policy on the distilled user, and evaluate it on the LLM user."""
    schedule = {"algo": algo, "steps": steps, "llm_steps": llm_steps, "seed": seed}
    _run("train", env_id, settings, as_json, out=out, eval_users=users, llm=llm, data=data, **schedule)


@app.command()
def audit(
    env_id: EnvId,
    full: Annotated[bool, typer.Option("--full", help="Add the slow checks.")] = False,
    users: Annotated[int | None, typer.Option(help="Users who are asked.", show_default="by environment")] = None,
    seed: Seed = 0,
    out: Out = None,
    llm: Llm = None,
    data: Data = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far the simulated user can be trusted, on real test rows."""
    _run("audit", env_id, settings, as_json, full=full, users=users, seed=seed, out=out, llm=llm, data=data)


@app.command()
def study(
    name: Annotated[
        str,
        typer.Argument(
            help="Agent4Rec: paper, augmentation, filter-bubble, causal, ads or fairness. AFL: paper. "
            "AgentCF: paper, ablation or propagation. AgentSociety: correlation, mixture or, for ranking, augmentation."
        ),
    ],
    env_id: EnvId,
    policy: Annotated[
        list[str] | None, typer.Option("--policy", "-p", help="As for evaluate.", show_default="by study")
    ] = None,
    users: Annotated[int | None, typer.Option(help="Users who visit.", show_default="by study")] = None,
    seed: Seed = 0,
    out: Out = None,
    llm: Llm = None,
    data: Data = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run one of an environment's studies. --set also takes the study's own arguments."""
    visits = {"policies": policy or None, "users": users, "seed": seed}
    _run("study", env_id, settings, as_json, name=name, out=out, llm=llm, data=data, **visits)


@app.command()
def run(
    path: Annotated[Path, typer.Argument(help="A TOML file, or a stored run's folder or manifest.")],
    out: Out = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run the experiment in a TOML file, or repeat a stored run. --set replaces any of its arguments."""
    changes: dict[str, Any] = dict(map(_setting, settings or [])) | ({"out": out} if out else {})
    _show(lambda: recgym.run(path, **changes), as_json)


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="What --out stored.")], as_json: AsJson = False) -> None:
    """Write a stored run's report, as one HTML page in its folder."""
    path = recgym.report(folder)
    print(json.dumps({"report": str(path)}) if as_json else path)


@app.command()
def envs(as_json: AsJson = False) -> None:
    """List the environments."""
    print(json.dumps({"envs": list(recgym.ENVIRONMENTS)}) if as_json else "\n".join(recgym.ENVIRONMENTS))


def _run(experiment: str, env_id: str, settings: list[str] | None, as_json: bool, **given: Any) -> None:
    arguments = {name: value for name, value in given.items() if value is not None}
    for name, value in map(_setting, settings or []):
        if name in (*given, "env_id"):
            raise InputError(f"{name} has its own option, and cannot be given with --set; see --help")
        arguments[name] = value
    _show(lambda: getattr(recgym, experiment)(env_id=env_id, **arguments), as_json)


def _show(experiment: Callable[[], Any], as_json: bool) -> None:
    sys.path.append(str(Path.cwd()))  # for module:name
    with redirect_stdout(sys.stderr):  # a policy that prints must not spoil the result
        result = experiment()
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        Console().print(result)


def _setting(assignment: str) -> tuple[str, Any]:
    """NAME=VALUE, where the value is JSON (true, false and none in any letter case) or else text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE; got {assignment!r}")
    try:
        return name, json.loads({"true": "true", "false": "false", "none": "null"}.get(value.lower(), value))
    except json.JSONDecodeError:
        return name, value


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"recgym: {error}")
