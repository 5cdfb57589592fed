"""The `recgym` command. Heavy modules load inside the commands, so that `--help` is instant."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import recgym
from recgym.utils.checks import InputError

app = typer.Typer(help=recgym.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


@app.command()
def evaluate(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="An environment from `recgym envs`.")],
    policy: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            "-p",
            help="random, pop, itemknn, mf, lightgcn, multvae, sasrec, or your own as module:name. Repeatable.",
            show_default="random, pop, mf, sasrec",
        ),
    ] = None,
    users: Annotated[int | None, typer.Option(help="Users who visit each policy.", show_default="50")] = None,
    seed: Annotated[int, typer.Option(help="The users' luck.")] = 0,
    llm: Annotated[str | None, typer.Option(help="A Hugging Face model's name or folder.")] = None,
    data: Annotated[Path | None, typer.Option(help="A MovieLens folder, for Agent4Rec-v0.")] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An environment argument, such as pages=3. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare recommenders on the same simulated users."""
    given = {"policies": policy or None, "users": users, "seed": seed, "llm": llm, "data": data}
    arguments: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    arguments |= dict(map(_setting, setting or []))
    sys.path.append(str(Path.cwd()))  # for module:name
    with redirect_stdout(sys.stderr):  # a policy that prints must not spoil the result
        result = recgym.evaluate(env_id, **arguments)
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        from rich.console import Console

        Console().print(result)


@app.command()
def envs(as_json: AsJson = False) -> None:
    """List the environments."""
    print(json.dumps({"envs": list(recgym.ENVIRONMENTS)}) if as_json else "\n".join(recgym.ENVIRONMENTS))


def _setting(assignment: str) -> tuple[str, Any]:
    """NAME=VALUE, where the value is JSON (true and false in any letter case) or else text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE; got {assignment!r}")
    try:
        return name, json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except json.JSONDecodeError:
        return name, value


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"recgym: {error}")
