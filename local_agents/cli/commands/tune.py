"""`tune`."""

import re
import shutil
import sys
from argparse import ArgumentTypeError, Namespace

from local_agents.cli.command import (
    Commands,
    Context,
    Output,
    add_benchmark,
    add_command,
    add_interval,
    add_universe,
    add_window,
    user_path,
)
from local_agents.cli.file_options import add_file_options, file_options
from local_agents.report.terminal import paragraphs, report_text

_WIDEST_TEXT = 110
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def register(commands: Commands) -> None:
    parser = add_command(commands, "tune", "search for desk settings, then judge them on a holdout", _run)
    parser.add_argument(
        "study", nargs="?", type=user_path, metavar="STUDY.toml", help="by default one sized to the hardware"
    )
    parser.add_argument("--tickers", nargs="+", metavar="TICKER", help="by default the simulated market")
    add_universe(parser)
    parser.add_argument(
        "--data", type=user_path, metavar="FOLDER", help="import this folder first, and use its tickers"
    )
    add_window(parser)
    add_benchmark(parser)
    parser.add_argument("--trials", type=int, metavar="N", help="a larger number extends a finished study")
    parser.add_argument("--seed", type=int, metavar="N", help="of the search")
    parser.add_argument(
        "--budget",
        type=_duration,
        metavar="TIME",
        help="stop in about this long, holdout included, such as 20m",
    )
    parser.add_argument(
        "--walk-forward",
        action="store_const",
        const=True,
        help="choose again before each fold of the holdout",
    )
    parser.add_argument(
        "--coordinator", choices=("rules", "learned"), help="learned also trains one on the chosen settings"
    )
    parser.add_argument(
        "--estimate", action="store_true", help="show the cost and the power, and run nothing"
    )
    parser.add_argument("--details", action="store_true", help="print the report's tables before its answer")
    add_interval(parser)
    add_file_options(parser, market_data=True)


def _run(arguments: Namespace, context: Context) -> Output:
    from local_agents.app.tune import estimate_study, run_study
    from local_agents.cli.study_document import study_document
    from local_agents.report.study import study_report
    from local_agents.tune.cost import cost_in_words
    from local_agents.tune.plan import StudyRequest, plan_study
    from local_agents.tune.power import power_in_words

    flags = {
        "tickers": arguments.tickers,
        "universe": arguments.universe,
        "from": arguments.first,
        "to": arguments.last,
        "trials": arguments.trials,
        "seed": arguments.seed,
        "walk_forward": arguments.walk_forward,
    }
    request = StudyRequest(
        definition=arguments.study,
        data=arguments.data,
        reading=file_options(arguments),
        interval=arguments.interval,
        budget=arguments.budget,
        changes={key: value for key, value in flags.items() if value is not None},
        config=context.config,
        config_file=context.config_file,
        pinned=context.pinned,
        learn_coordinator=arguments.coordinator == "learned",
        benchmark=arguments.benchmark,
    )
    plan = plan_study(context.workspace.store, request)
    if arguments.estimate:
        cost, power = estimate_study(context.workspace, plan)
        return Output(
            {"estimate": cost, "power": power}, paragraphs(power_in_words(power), cost_in_words(cost))
        )
    result = run_study(context.workspace, plan)
    done = result.holdout or result.stopped_by_budget
    failure = None if done else "No settings were chosen, because no trial is feasible."
    width = min(shutil.get_terminal_size().columns, _WIDEST_TEXT) if sys.stdout.isatty() else None
    text = report_text(study_report(result), details=arguments.details, width=width)
    return Output(study_document(result), text, failure)


def _duration(text: str) -> float:
    part, plain = r"(\d{1,9}(?:\.\d+)?)([smh])", text.lower().replace(" ", "")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, plain))
    if not (seconds and re.fullmatch(f"({part})+", plain)):
        raise ArgumentTypeError(f"{text!r} is not a length of time above 0; write it as 90s, 20m or 1h30m")
    return seconds
