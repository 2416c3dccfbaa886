"""The command line: its parser, its terminal output and one module for each command."""

from narrows.flows.cli.entry_point import console, main

__all__ = ["console", "main"]
