"""`narrows update`: add new rows to a store's themes, and new themes for those that fit nowhere."""

from argparse import Namespace

from narrows.flows.cli.settings import given_settings
from narrows.flows.cli.terminal import show
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.keeping.update import update_themes
from narrows.io.options import FileOptions
from narrows.store.root import Store


def execute(arguments: Namespace) -> None:
    store = Store(arguments.store)
    given = given_settings(arguments, FileOptions)
    with Executor(ExecutorOptions.parse(given_settings(arguments, ExecutorOptions))) as executor:
        for input in arguments.input, *given.pop("more_inputs", ()):
            show(update_themes(store, arguments.sweep, input, given, executor))
