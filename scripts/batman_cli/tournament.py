"""`batman tournament`."""

from typing import Annotated

import typer

from batman_cli import measuring
from batman_cli.console import print_json
from batman_cli.measuring import AdjustLuck, Cores, Overwrite, Report, Scheduler
from batman_cli.options import AsJson, Sample, Seed, Trust, with_rule_flags
from batman_env import evaluation
from batman_env.evaluation.summaries import tournament_tables
from batman_env.evaluation.tournaments import DEFAULT_GAMES
from batman_env.game.rules import Config


@with_rule_flags
def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT",
            help="Names, run folders, files or module:attribute. random always plays.",
        ),
    ],
    config: Config,
    games: Annotated[int, typer.Option(help="For each cell of the cross-table.")] = DEFAULT_GAMES,
    adjust_luck: AdjustLuck = False,
    seed: Seed = 0,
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
    with measuring.playing("Tournament", report) as on_progress:
        result = evaluation.tournament(
            agents,
            config.rules,
            games,
            seed,
            adjust_luck=adjust_luck,
            sample=sample,
            trust=trust,
            workers=workers,
            scheduler=scheduler,
            details=report is not None,
            on_progress=on_progress,
        )
    measuring.warn_if_nothing_samples(sample, result.networks)
    if as_json:
        print_json(result.to_json())
        measuring.say_what_json_hides(result)
    else:
        measuring.print_tables(*tournament_tables(result))
    if report is not None:
        words = ["tournament", *agents, "--games", games, "--seed", seed]
        words += measuring.switches(adjust_luck=adjust_luck, sample=sample, trust=trust)
        measuring.save_report(result, report, words, config)
