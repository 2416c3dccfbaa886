"""`narrows name`: names and descriptions from a language model."""

from argparse import Namespace
from collections.abc import Iterator

from narrows.flows.cli.flags import as_flags
from narrows.flows.cli.settings import given_settings
from narrows.flows.cli.terminal import show
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.keeping.naming import (
    Named,
    Plan,
    Request,
    language_model,
    name_themes,
    plan_naming,
)
from narrows.store.root import Store
from narrows.taxonomy.language_model.settings import NamingOptions
from narrows.wording import counted

MOST_SHOWN = 40  # themes


def _prompt_lines(plan: Plan) -> Iterator[str]:
    for number, prompt in enumerate(plan.prompts, 1):
        yield from (f"--- Call {number} of {len(plan.prompts)}", *prompt.split("\n"), "")


def _result_lines(named: Named) -> Iterator[str]:
    if named.revision is None:
        yield "Nothing was changed."
        return
    for id, theme in list(named.changed.items())[:MOST_SHOWN]:
        old_name = named.before.names[id]
        yield f"{id:5}  {old_name}" + (f" -> {theme.name}" if theme.name != old_name else "")
        if theme.description:
            yield f"{'':7}{theme.description}"
    if len(named.changed) > MOST_SHOWN:
        others = counted(len(named.changed) - MOST_SHOWN, "more theme")
        yield f"{'':7}and {others}, which `narrows export STORE --what themes` lists"
    yield f"{named.revision.change} The edit `undo` takes that back."


def execute(arguments: Namespace) -> None:
    options = NamingOptions.parse(given_settings(arguments, NamingOptions))
    model = language_model(arguments.llm, arguments.llm_model, options)
    request = Request(Store(arguments.store), arguments.sweep, model, options)
    with Executor(ExecutorOptions.parse(given_settings(arguments, ExecutorOptions))) as executor:
        if not (arguments.dry_run or arguments.show_prompts):
            show(_result_lines(name_themes(request, executor)))
            return
        plan = plan_naming(request, executor)
    if arguments.show_prompts:
        show(_prompt_lines(plan))
    show([as_flags(plan.sentence), "Nothing was sent."])
