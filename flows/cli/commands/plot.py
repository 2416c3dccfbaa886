"""`narrows plot`: draw the themes, their terms, their trends or the flow between the k."""

from argparse import Namespace

from narrows.flows.cli.commands.export import open_reader, trend_options
from narrows.flows.cli.output import write_result
from narrows.report.figures import draw, file_format, rendered


def execute(arguments: Namespace) -> None:
    encoding = file_format(arguments.output)
    choice = arguments.method, arguments.theme or (), trend_options(arguments)
    figure = draw(open_reader(arguments), arguments.what, *choice)
    write_result(rendered(figure, encoding), arguments.output, arguments.overwrite)
