"""The commands and their flags."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence

from narrows import __version__
from narrows.io.export.tables import ENCODERS
from narrows.query.exports import EXPORTS

EDITS = (
    "rename THEME NAME | merge THEME THEME... | split THEME [-k K] | drop THEME | "
    "move THEME ID... | move --from FILE | add NAME [--description TEXT] | group NAME THEME... | "
    "parent THEME PARENT | undo | restore REVISION | log"
)
_WITH_SETTINGS = (
    "themes",
    "run",
    "similarity",
    "demo",
    "assign",
    "update",
    "name",
    "rerun",
    "serve",
    "analogy",
)


def _add_choice(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose one partition among those of a sweep."""
    parser.add_argument("-m", "--method", help="needed if the sweep has several")
    parser.add_argument("-k", type=int, help="by default the only k, or the recommended one")
    parser.add_argument(
        "--k-columns", type=int, metavar="K", dest="variant", help="needed if it has several"
    )


def _add_output(parser: argparse.ArgumentParser, default: str = "standard output") -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=f"by default, {default}")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def _add_format(parser: argparse.ArgumentParser, choices: Iterable[str], default: str) -> None:
    """Add --format, and also --export-format, which is the name that `assign` has to use."""
    text = f"by default FILE's ending, else {default}"
    parser.add_argument("--format", "--export-format", choices=list(choices), help=text)


def _add_revision(parser: argparse.ArgumentParser) -> None:
    text = "of edited themes, as `narrows edit STORE log` lists them; by default the latest"
    parser.add_argument("--revision", type=int, metavar="N", help=text)


def _add_trends(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "trends, by default over a column such as date, or the updates"
    )
    group.add_argument("--time", metavar="COLUMN", help="the input's column of dates")
    periods = "day", "week", "month", "quarter", "year", "decade"
    group.add_argument("--every", choices=periods, help="by default, month")
    group.add_argument("--by", metavar="COLUMN", help="any column; batch is each row's input")
    group.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="of dates like 03/04/25")


def _add_upkeep_of_themes(command: Callable[..., argparse.ArgumentParser]) -> None:
    edit = command("edit", "Change the themes, or move rows between them.", reads_store=True)
    edit.usage = f"%(prog)s STORE {EDITS}"
    edit.add_argument("action", choices=dict.fromkeys(one.split()[0] for one in EDITS.split(" | ")))
    edit.add_argument("words", nargs="*", metavar="THEME", help="a theme's id or its name")
    edit.add_argument("-k", type=int, help="the parts of a split; by default narrows finds it")
    text = "for move, an export in which some rows' themes or names were corrected"
    edit.add_argument("--from", metavar="FILE", dest="table", help=text)
    edit.add_argument("--description", metavar="TEXT", help="for add, what the theme is about")

    update = command("update", "Add rows to the themes, and find new themes.", reads_store=True)
    update.usage = "%(prog)s STORE INPUT [options]"
    update.add_argument("input", metavar="INPUT", help="each file of a pattern is a batch")

    name = command("name", "Name and describe the themes with a language model.", reads_store=True)
    name.usage = "%(prog)s STORE --llm URL --llm-model NAME [options]"
    text = "an OpenAI-compatible server, such as http://localhost:8080/v1; it is sent some texts"
    name.add_argument("--llm", metavar="URL", required=True, help=text)
    name.add_argument("--llm-model", metavar="NAME", required=True, help="as the server knows it")
    name.add_argument("--dry-run", action="store_true", help="only count the calls")
    text = "as --dry-run, and print all that would be sent"
    name.add_argument("--show-prompts", action="store_true", help=text)

    explore = command("explore", "Read and edit the themes in a browser.", reads_store=True)
    explore.add_argument("--port", type=int, default=0, metavar="N", help="by default, a free one")
    explore.add_argument("--no-browser", action="store_true", help="only print the link")
    explore.add_argument("--read-only", action="store_true", help="write nothing to the store")
    text = "where to keep the index, which holds the texts; by default in the store, or for one "
    text += "that is read-only or on S3 in a temporary folder"
    explore.add_argument("--index", metavar="FOLDER", help=text)
    _add_trends(explore)

    forget = command("forget", "Delete rows for good, from every revision.")
    forget.add_argument("store", metavar="STORE")
    forget.add_argument("ids", metavar="ID", nargs="*", help="a row's id, as the exports give it")
    text = "a file with an id on each line, or a table with a column id"
    forget.add_argument("--ids", metavar="FILE", dest="ids_file", help=text)
    forget.add_argument(
        "--yes", action="store_true", help="delete them, and not only say what goes"
    )

    trends = command("trends", "Write the themes' shares by period or by group.", reads_store=True)
    _add_format(trends, ENCODERS, "csv")
    _add_output(trends)
    text = "print a line of bars for each theme, in place of the table"
    trends.add_argument("--chart", action="store_true", help=text)
    text = "count a row for every theme that it is about, so that the shares may add up to more"
    trends.add_argument("--tags", action="store_true", help=text)

    plot = command("plot", "Draw a figure, as PDF, SVG or PNG.", reads_store=True)
    plot.add_argument("--what", choices=("tree", "terms", "trends", "flow"), default="tree")
    plot.add_argument("-m", "--method", help="needed if the sweep has several")
    text = "for terms and trends, one to draw; by default the first 12"
    plot.add_argument("--theme", action="append", help=text)
    plot.add_argument("-o", "--output", metavar="FILE.pdf", required=True)
    plot.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    for reader in trends, plot:
        _add_revision(reader)
        _add_trends(reader)


def _add_analogy(analogy: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """Add the two systems, and return the parser of the one that runs tasks."""
    systems = analogy.add_subparsers(dest="system", metavar="SYSTEM", required=True)
    text = "Map one description onto another, with the structure-mapping engine."
    mapping = systems.add_parser("map", help=text, description=text, allow_abbrev=False)
    mapping.add_argument("base", metavar="BASE", help="a file of statements about what is known")
    mapping.add_argument("target", metavar="TARGET", help="one about what is to be explained")
    mapping.add_argument("--top", type=int, default=10, metavar="N", help="by default, 10 maps")

    text = "Ask Copycat: if INITIAL changes to MODIFIED, what does TARGET change to?"
    letters = systems.add_parser("letters", help=text, description=text, allow_abbrev=False)
    for name, example in ("initial", "abc"), ("modified", "abd"), ("target", "ijk"):
        letters.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    letters.add_argument("--runs", type=int, default=100, metavar="N", help="by default, 100")
    letters.add_argument("--seed", type=int, default=0, metavar="N", help="by default, 0")
    text = "in place of the tally, show the bonds, groups, bridges and rule behind this answer"
    letters.add_argument("--explain", metavar="ANSWER", help=text)
    return letters


def build_parser(chosen: str) -> argparse.ArgumentParser:
    """Build the parser. Only the chosen command gets its settings, which are slow to import."""
    parser = argparse.ArgumentParser(
        prog="narrows",
        description="Find the themes in large sparse co-occurrence data.",
        epilog="Start with: narrows themes corpus.jsonl -o out",
    )
    parser.add_argument("--version", action="version", version=f"narrows {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, reads_store: bool = False) -> argparse.ArgumentParser:
        # No abbreviations: a later flag would make one ambiguous, and break the script using it.
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if reads_store:
            added.add_argument("store", metavar="STORE")
            added.add_argument("--sweep", metavar="ID", help="by default, the one last asked for")
        return added

    for run in (
        command("themes", "Find the themes of an input, and name them."),
        command("run", "Cluster an input into a store, doing only what the store lacks."),
    ):
        run.usage = "%(prog)s INPUT -o STORE [options]"
        run.add_argument("--config", metavar="FILE.toml", help="settings; flags override them")
        text = "only estimate tasks, time and memory"
        run.add_argument("--dry-run", action="store_true", help=text)

    graph = command("similarity", "Find each row's nearest neighbours, and export that graph.")
    graph.usage = "%(prog)s INPUT -o STORE [options]"
    graph.add_argument(
        "--export",
        metavar="FILE",
        help="a .csv, .jsonl, .parquet, .npz or .mtx file; by default, CSV on standard output",
    )
    graph.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    demo = command("demo", "Cluster the paragraphs of the State of the Union addresses.")
    demo.add_argument("-o", "--output", metavar="STORE", default="narrows-demo")
    text = "name their themes; without this, three methods are compared"
    demo.add_argument("--themes", action="store_true", default=None, help=text)

    status = command("status", "Say what a store holds and what is missing.", reads_store=True)
    status.add_argument("--json", action="store_true", help="print JSON")

    export = command("export", "Write a sweep's results as a table.", reads_store=True)
    _add_choice(export)
    export.add_argument("--what", choices=EXPORTS, help="by default labels; for newick, hierarchy")
    _add_format(export, [*ENCODERS, "newick"], "csv")
    _add_output(export)

    report = command("report", "Write a sweep's HTML report, and print its path.", reads_store=True)
    _add_output(report, "the copy in the store")

    assign = command("assign", "Label new rows with a sweep's clusters.", reads_store=True)
    assign.usage = "%(prog)s STORE INPUT [options]"
    assign.add_argument("input", metavar="INPUT")
    _add_choice(assign)
    assign.add_argument("--unseen", action="store_true", help="add each row's unseen mass")
    text = "by default FILE's ending, else csv"
    assign.add_argument("--export-format", choices=ENCODERS, help=text)
    _add_output(assign)
    text = "for themes, rows adds the name, fit, runner-up, outlier flag and the input's columns"
    assign.add_argument("--what", choices=("labels", "rows", "tags"), default="labels", help=text)
    for reader in export, report, assign:
        _add_revision(reader)
    _add_trends(export)
    _add_trends(report)
    _add_upkeep_of_themes(command)

    rerun = command("rerun", "Repeat a sweep's exact config.", reads_store=True)
    rerun.usage = "%(prog)s STORE [INPUT] -o NEW_STORE [options]"
    rerun.add_argument("input", nargs="?", metavar="INPUT", help="by default, the stored data")
    rerun.add_argument("-o", "--output", metavar="NEW_STORE", required=True)

    summary = "List the themes that are kept, split, merged, new and gone."
    compare = command("compare", summary, reads_store=True)
    compare.add_argument("new_store", metavar="NEW_STORE")
    _add_choice(compare)
    compare.add_argument("--new-sweep", metavar="ID", help="the sweep of NEW_STORE")
    compare.add_argument("--new-method", metavar="METHOD", help="if it differs from -m")
    compare.add_argument("--new-k", metavar="K", type=int, help="if it differs from -k")
    _add_format(compare, ENCODERS, "prose")
    _add_output(compare)

    verify = command("verify", "Check every checksum and record of a store.")
    verify.add_argument("store", metavar="STORE")
    verify.add_argument("--json", action="store_true", help="print JSON")

    prune = command("prune", "Remove sweeps or revisions, and whatever only they use.")
    prune.add_argument("store", metavar="STORE")
    prune.add_argument("sweeps", metavar="SWEEP", nargs="*", help="an id from `narrows status`")
    prune.add_argument("--sweep", metavar="ID", action="append", help="the same as SWEEP")
    prune.add_argument(
        "--leftovers",
        action="store_true",
        help="attempts that were cut short, spare copies, undone rows, and data with no sweep",
    )
    text = "of the themes' revisions, keep only the last N readable"
    prune.add_argument("--keep-revisions", type=int, metavar="N", help=text)
    prune.add_argument("--yes", action="store_true", help="remove them, and not only list them")

    serve = command("serve", "Run a config on a schedule, as a Prefect deployment.")
    serve.add_argument("config", metavar="CONFIG", help="a TOML file, as for run --config")
    serve.add_argument("--cron", metavar="'0 2 * * *'", help="by default, it runs only on demand")
    serve.add_argument("--timezone", default="UTC", help="of the schedule (default: UTC)")
    serve.add_argument("--name", help="of the deployment; by default, that of CONFIG")
    serve.add_argument("--rerun", metavar="STORE", help="take the settings from this store")
    text = "add the config's input to the themes of its output, a file at a time"
    serve.add_argument("--update", action="store_true", help=text)
    serve.add_argument("--sweep", metavar="ID", help="of that store; by default its latest")

    letters = _add_analogy(command("analogy", "Find analogies between symbolic descriptions."))

    methods = command("methods", "List the methods and their parameters.")
    methods.add_argument("--json", action="store_true", help="print JSON")

    if chosen in _WITH_SETTINGS:
        from narrows.flows.cli.setting_flags import add_setting_flags

        add_setting_flags(letters if chosen == "analogy" else commands.choices[chosen], chosen)
    return parser


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse a command line, in which further inputs or sweeps may follow the flags."""
    argv = sys.argv[1:] if argv is None else argv
    parser = build_parser(next((word for word in argv if not word.startswith("-")), ""))
    arguments, extra = parser.parse_known_args(argv)
    rest = {"prune": "sweeps", "edit": "words", "forget": "ids"}.get(
        arguments.command, "more_inputs"
    )
    if extra and (rest not in arguments or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra[:3])}")
    if extra:  # argparse takes no more positional arguments once it has seen a flag.
        setattr(arguments, rest, [*(getattr(arguments, rest) or ()), *extra])
    if vars(arguments).get("variant") is not None:
        arguments.method = f"{arguments.method or ''}@{arguments.variant}"
    return arguments
