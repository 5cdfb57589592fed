"""The `recgym` command. Heavy modules load inside the commands, so that `--help` is instant."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

import recgym
from recgym.utils.checks import InputError

app = typer.Typer(help=recgym.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

EnvId = Annotated[str, typer.Argument(metavar="ID", help="An environment from `recgym envs`.")]
Llm = Annotated[str | None, typer.Option(help="A Hugging Face model's name or folder, or a server's URL.")]
Data = Annotated[str | None, typer.Option(help="Your own data: a file, a folder or a zip file.")]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="How to read the data: the column for user, item, rating, time, review, title, year or genres; "
        "scale=1..10, unrated=0, dates=day-first, noun=book, items=FILE or encoding=cp1252. Repeatable.",
    ),
]
Workers = Annotated[int | None, typer.Option(help="Ray actors to spread episodes over, each with a model.")]
RayAddress = Annotated[str | None, typer.Option(help="A Ray cluster for the workers, in place of this machine.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An environment argument, such as pages=3. Repeatable."),
]
Out = Annotated[
    Path | None, typer.Option(help="A new or empty folder to store the run in. A stopped run in it is resumed.")
]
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
    workers: Workers = None,
    ray_address: RayAddress = None,
    llm: Llm = None,
    data: Data = None,
    read: Read = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Compare recommenders on the same simulated users."""
    options = {name: phrases for name, phrases in (("likes", likes), ("dislikes", dislikes)) if phrases}
    visits = {"policies": policy or None, "users": users, "draws": draws, "seed": seed, "options": options}
    _run(
        "evaluate",
        env_id,
        settings,
        as_json,
        out=out,
        workers=workers,
        ray_address=ray_address,
        llm=llm,
        data=_source(data, read),
        **visits,
    )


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
    read: Read = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Train a Stable-Baselines3 policy on the distilled user, and evaluate it on the LLM user."""
    schedule = {"algo": algo, "steps": steps, "llm_steps": llm_steps, "seed": seed}
    _run("train", env_id, settings, as_json, out=out, eval_users=users, llm=llm, data=_source(data, read), **schedule)


@app.command()
def audit(
    env_id: EnvId,
    full: Annotated[bool, typer.Option("--full", help="Add the slow checks.")] = False,
    users: Annotated[int | None, typer.Option(help="Users who are asked.", show_default="by environment")] = None,
    seed: Seed = 0,
    out: Out = None,
    workers: Workers = None,
    ray_address: RayAddress = None,
    llm: Llm = None,
    data: Data = None,
    read: Read = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far the simulated user can be trusted, on real test rows."""
    _run(
        "audit",
        env_id,
        settings,
        as_json,
        full=full,
        users=users,
        seed=seed,
        out=out,
        workers=workers,
        ray_address=ray_address,
        llm=llm,
        data=_source(data, read),
    )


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
    workers: Workers = None,
    ray_address: RayAddress = None,
    llm: Llm = None,
    data: Data = None,
    read: Read = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run one of an environment's studies. --set also takes the study's own arguments."""
    visits = {"policies": policy or None, "users": users, "seed": seed}
    _run(
        "study",
        env_id,
        settings,
        as_json,
        name=name,
        out=out,
        workers=workers,
        ray_address=ray_address,
        llm=llm,
        data=_source(data, read),
        **visits,
    )


@app.command()
def run(
    path: Annotated[Path, typer.Argument(help="A TOML file, or a stored run's folder or manifest.")],
    out: Out = None,
    workers: Workers = None,
    ray_address: RayAddress = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run the experiment in a TOML file, or repeat a stored run. --set replaces any of its arguments."""
    changes: dict[str, Any] = dict(map(_setting, settings or []))
    changes |= _given(out=out, workers=workers, ray_address=ray_address)
    _show(lambda: recgym.run(path, **changes), as_json)


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="What --out stored.")], as_json: AsJson = False) -> None:
    """Write a stored run's report, as one HTML page in its folder."""
    path = recgym.report(folder)
    print(json.dumps({"report": str(path)}) if as_json else path)


@app.command()
def data(
    path: Annotated[str, typer.Argument(help="A file, a folder, a zip file or a built-in data set's name.")],
    read: Read = None,
    export: Annotated[Path | None, typer.Option(help="A new or empty folder to write the splits to.")] = None,
    env_id: Annotated[str | None, typer.Option("--env", help="Whose split.", show_default="Agent4Rec's")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Show what is understood of a data set: its columns, counts and scale, what is dropped, and a persona."""
    _run("describe", env_id, settings, as_json, data=_source(path, read), export=export)


@app.command()
def envs(as_json: AsJson = False) -> None:
    """List the environments."""
    print(json.dumps({"envs": list(recgym.ENVIRONMENTS)}) if as_json else "\n".join(recgym.ENVIRONMENTS))


def _run(experiment: str, env_id: str | None, settings: list[str] | None, as_json: bool, **given: Any) -> None:
    arguments = _given(**given)
    for name, value in map(_setting, settings or []):
        if name in (*given, "env_id"):
            raise InputError(f"{name} has its own option, and cannot be given with --set; see --help")
        arguments[name] = value
    _show(lambda: getattr(recgym, experiment)(env_id=env_id, **arguments), as_json)


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _source(path: str | None, read: list[str] | None) -> str | dict[str, Any] | None:
    if read and path is None:
        raise InputError("--read says how to read --data, so give that too")
    return dict(map(partial(_setting, option="--read"), read)) | {"path": path} if read else path


def _show(experiment: Callable[[], Any], as_json: bool) -> None:
    sys.path.append(str(Path.cwd()))  # for module:name
    with redirect_stdout(sys.stderr):  # a policy that prints must not spoil the result
        result = experiment()
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        Console().print(result)


def _setting(assignment: str, option: str = "--set") -> tuple[str, Any]:
    """NAME=VALUE, where the value is JSON (true, false and none in any letter case) or else text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"{option} takes NAME=VALUE; got {assignment!r}")
    try:
        return name, json.loads({"true": "true", "false": "false", "none": "null"}.get(value.lower(), value))
    except json.JSONDecodeError:
        return name, value


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"recgym: {error}")
