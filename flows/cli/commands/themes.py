"""`narrows themes`: `narrows run` with the preset that finds and names the themes of an input."""

from argparse import Namespace

from narrows.flows.cli.commands.run import run_or_estimate, settings_with_params
from narrows.flows.config.themes import themes_config


def execute(arguments: Namespace) -> None:
    run_or_estimate(themes_config(settings_with_params(arguments)), arguments.dry_run)
