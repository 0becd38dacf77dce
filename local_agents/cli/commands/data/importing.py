"""`data import`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command, user_path
from local_agents.cli.file_options import add_file_options, file_options
from local_agents.report.terminal import table


def register(actions: Commands) -> None:
    parser = add_command(
        actions, "import", "store a file, or a folder of files named KIND/**/TICKER.*", _import
    )
    parser.add_argument("path", type=user_path, metavar="PATH")
    parser.add_argument(
        "--kind", help="for a single file: prices, news, social, fundamentals, insider, macro or book"
    )
    parser.add_argument("--ticker", help="for a single file; without it, every ticker that the file names")
    parser.add_argument("--interval", help="of bars, such as 1d, 1h or 15m; found from the file if left out")
    parser.add_argument(
        "--replace", action="store_true", help="let it replace stored prices that it contradicts"
    )
    add_file_options(parser, market_data=True)


def _import(arguments: Namespace, context: Context) -> Output:
    from local_agents.ingest.importer import import_path
    from local_agents.ingest.summary import failure_of, report_import
    from local_agents.market.calendar.intervals import Interval

    store, path = context.workspace.store, arguments.path
    options = file_options(arguments, Interval.parse(arguments.interval) if arguments.interval else None)
    imported = import_path(store, path, arguments.kind, arguments.ticker, options, overrule=arguments.replace)
    skipped, failed = (
        [{"file": file, "reason": reason} for file, reason in each]
        for each in (imported.skipped, imported.failed)
    )
    of_folder = {"files": imported.files, "skipped": skipped + failed, "failed": failed}
    document = of_folder if path.is_dir() else dict(imported.files[0])
    report_import(imported)
    rows = [
        (each.ticker, f"{file.kind} {each.interval or ''}", each.rows, each.first, each.last, file.file)
        for file in imported.files
        for each in file.series
    ]
    text = table(("ticker", "kind", "rows", "first", "last", "file"), rows)
    return Output(document, text, failure_of(imported), bad_input=True)
