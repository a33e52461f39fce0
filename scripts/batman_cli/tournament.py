"""`batman tournament`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from batman_cli import measuring
from batman_cli.chat import Chat, with_chat_flags
from batman_cli.console import print_json
from batman_cli.measuring import AdjustLuck, Cores, Overwrite, Report, Scheduler
from batman_cli.options import AsJson, Sample, Trust, with_rule_flags
from batman_env import evaluation
from batman_env.agents.loading import is_built_in
from batman_env.errors import InputError
from batman_env.evaluation import contests
from batman_env.evaluation.contest_results import contest_tables
from batman_env.evaluation.evaluating import DEFAULT_SLOW_GAMES
from batman_env.evaluation.summaries import tournament_tables
from batman_env.evaluation.tournaments import DEFAULT_GAMES
from batman_env.game.rules import Config


@with_rule_flags
@with_chat_flags
def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT",
            help="Names, run folders or files; in a contest, folders of them. random joins.",
        ),
    ],
    config: Config,
    chat: Chat,
    games: Annotated[
        int | None,
        typer.Option(
            help=f"For each cell of the cross-table. [default: {DEFAULT_GAMES}, or "
            f"{DEFAULT_SLOW_GAMES} with chat:MODEL] In a contest, for each agent. "
            f"[default: {contests.DEFAULT_GAMES}]"
        ),
    ] = None,
    contest: Annotated[
        bool,
        typer.Option(
            "--contest",
            help="For agents that may fail or cheat: processes of their own, a clock, forfeits and "
            "mixed tables. It is no sandbox.",
        ),
    ] = False,
    move_seconds: Annotated[
        float | None,
        typer.Option(help=f"A contest's time for each move. [default: {contests.MOVE_SECONDS:g}]"),
    ] = None,
    adjust_luck: AdjustLuck = False,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Decides the deals, the dice and the agents' luck. [default: 0, or a secret one "
            "in a contest]",
        ),
    ] = None,
    sample: Sample = False,
    trust: Trust = False,
    workers: Cores = None,
    scheduler: Scheduler = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Rate agents against each other, with a cross-table."""
    measuring.check_report(report, overwrite)
    if contest and scheduler is not None:
        raise InputError("A contest runs on this machine, so it takes no --scheduler.")
    if move_seconds is not None and not contest:
        raise InputError("--move-seconds needs --contest.")
    folders = [each for each in agents if os.path.isdir(each) and not is_built_in(each)]
    for folder in [] if contest else map(Path, folders):
        if any(folder.glob("*.py")) and not contests.is_run_folder(folder):
            raise InputError(f"{folder} is a folder of agents. Give --contest to enter them all.")
    entrants = agents if contest else list(map(chat.agent, agents))
    chat.check_used()
    if games is None:
        games = DEFAULT_SLOW_GAMES if chat.agents else DEFAULT_GAMES
        games = contests.DEFAULT_GAMES if contest else games
    switches = {"adjust_luck": adjust_luck, "sample": sample, "trust": trust}

    result: evaluation.Contest | evaluation.Tournament
    with measuring.playing("Contest" if contest else "Tournament", report) as on_progress:
        options: dict[str, Any] = {**switches, "on_progress": on_progress}
        if contest:
            options["move_seconds"] = (
                contests.MOVE_SECONDS if move_seconds is None else move_seconds
            )
            options["workers"] = workers or 1
            result = evaluation.contest(entrants, config.rules, games, seed, **options)
        else:
            options |= {"workers": workers, "scheduler": scheduler, "details": report is not None}
            result = evaluation.tournament(entrants, config.rules, games, seed or 0, **options)

    measuring.warn_if_nothing_samples(sample, result.networks)
    if as_json:
        print_json(result.to_json())
    words = ["tournament", *agents, "--games", games, "--seed", result.seed, *chat.words()]
    if isinstance(result, evaluation.Contest):
        words += ["--contest", "--move-seconds", f"{result.move_seconds:g}"]
        if not as_json:
            measuring.print_tables(*contest_tables(result))
            print(f"\nThe seed was {result.seed}. Give it as --seed to repeat this contest.")
    elif as_json:
        measuring.say_what_json_hides(result)
    else:
        measuring.print_tables(*tournament_tables(result))
    if report is not None:
        measuring.save_report(result, report, words + measuring.switches(**switches), config)
