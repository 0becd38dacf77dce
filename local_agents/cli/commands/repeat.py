"""`repeat`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, table, usage_line

_MOST_SHOWN = 20


def register(commands: Commands) -> None:
    parser = add_command(commands, "repeat", "run an MLflow run again, and compare the results", _run)
    parser.add_argument("run_id", metavar="RUN_ID", help="as a command printed it, or as `ui` shows it")
    parser.add_argument("--fresh", action="store_true", help="compute every model call, past the cache")


def _run(arguments: Namespace, context: Context) -> Output:
    if context.config or context.pinned:
        raise BadInputError("A repeat has the run's own settings. Leave out --config and --set.")
    from local_agents.app.repeat import repeat_run

    result = repeat_run(context.workspace, arguments.run_id.strip(), fresh=arguments.fresh)
    usage = usage_line(result.usage) if result.usage.calls else None
    if result.same:
        finding = f"{result.name}\nThe same result: all {result.figures} figures agree."
        return Output(vars(result), paragraphs(finding, usage))
    rows = [(each.figure, _cell(each.recorded), _cell(each.repeated)) for each in result.differences]
    more = len(rows) - _MOST_SHOWN
    cause = (
        f"It was made by release {result.recorded_release}, and this is {result.release}."
        if result.recorded_release != result.release
        else "Its data, models and files are the same. A failed call, a time limit, a GPU, a server, or "
        "models.exact = false can each do this."
    )
    fixes = None
    if result.fixes:
        rules = "".join(f"\n  {each.rule}" for each in result.fixes)
        fixes = f"It was recorded before these fixes, which change its result:{rules}"
        cause = "A fix made since is why. Run its command again to record the corrected result."
    text = paragraphs(
        f"{result.name}\nAnother result: {len(rows)} of {result.figures} figures differ.",
        table(("", "recorded", "repeated"), rows[:_MOST_SHOWN]),
        f"... and {more} more, which --json lists." if more > 0 else None,
        fixes,
        usage,
    )
    return Output(vars(result), text, f"The run did not repeat. {cause}")


def _cell(value: object) -> str:
    return "none" if value is None else f"{value:.9g}" if isinstance(value, float) else str(value)[:40]
