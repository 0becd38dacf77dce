"""`cache show` and `prune`."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from local_agents.cli.command import Commands, Context, Output, add_command
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, table

if TYPE_CHECKING:
    from local_agents.llm.cache import Holding


def register(commands: Commands) -> None:
    group = commands.add_parser("cache", help="inspect or prune the cache of model calls")
    actions = group.add_subparsers(required=True, metavar="ACTION")

    add_command(actions, "show", "show the cache's size, and its calls by model", _show)

    parser = add_command(actions, "prune", "delete the cached calls that meet every condition given", _prune)
    parser.add_argument("--model", metavar="NAME", help="calls of this model, as `cache show` names it")
    parser.add_argument("--unused", type=_days, metavar="DAYS", help="calls not asked for in this many days")
    parser.add_argument("--uninstalled", action="store_true", help="calls of weights that are gone")
    parser.add_argument("--all", action="store_true", help="every call")
    parser.add_argument("--dry-run", action="store_true", help="show what would go, and delete nothing")


def _show(_: Namespace, context: Context) -> Output:
    from local_agents.llm.cache import cache_bytes, cached_calls

    held = cached_calls(path := context.workspace.call_cache, context.workspace.library)
    size, calls = cache_bytes(path), sum(each.calls for each in held)
    text = paragraphs(_table(held), f"{calls:,} calls take {_megabytes(size)} in {path}")
    return Output({"path": path, "bytes": size, "calls": calls, "models": held}, text)


def _prune(arguments: Namespace, context: Context) -> Output:
    from local_agents.llm.cache import Selection, cache_bytes, prune_cache

    selection = Selection(arguments.model, arguments.unused, arguments.uninstalled)
    if arguments.all != (selection == Selection()):
        raise BadInputError(
            "Say what to prune: either --all, or any of --model NAME, --unused DAYS and --uninstalled. "
            "`local-agents cache show` lists what is held."
        )
    before = cache_bytes(path := context.workspace.call_cache)
    held = prune_cache(path, context.workspace.library, selection, dry_run=arguments.dry_run)
    size, calls = cache_bytes(path), sum(each.calls for each in held)
    freed = max(before - size, 0)  # a running command may have added more
    summary = (
        f"{calls:,} calls would be deleted."
        if arguments.dry_run
        else f"Deleted {calls:,} calls and freed {_megabytes(freed)}. The cache now takes {_megabytes(size)}."
    )
    document = {"calls": calls, "models": held, "freed_bytes": freed, "bytes": size}
    return Output(document | {"dry_run": arguments.dry_run}, paragraphs(_table(held), summary))


def _table(held: Sequence["Holding"]) -> str | None:
    rows = [
        (
            each.model,
            each.calls,
            each.nominal_tokens,
            each.last_used,
            "installed" if each.installed else "gone",
        )
        for each in held
    ]
    return table(("model", "calls", "tokens", "last used", "weights"), rows) if rows else None


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _days(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a number of days; write a whole number from 1, such as 30")
    return int(text)
