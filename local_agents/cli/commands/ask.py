"""`ask`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "ask", "answer a question from the stored prices, filings, news and decisions", _run
    )
    parser.add_argument(
        "question", nargs="+", metavar="QUESTION", help='such as "Why did AAPL drop this week?"'
    )
    parser.add_argument(
        "--as-of", metavar="WHEN", help="a date's close or an ISO instant; by default the last bar"
    )


def _run(arguments: Namespace, context: Context) -> Output:
    from local_agents.app.ask import run_ask, trace_answers

    result = run_ask(context.workspace, context.settings, [(" ".join(arguments.question), arguments.as_of)])
    inquiry, answer = result.answers[0].inquiry, result.answers[0].answer
    return Output(
        {
            "question": inquiry.question,
            "as_of": inquiry.at.isoformat(),
            "route": answer.route,
            "tools": [
                {"name": each.call.name, "arguments": each.call.arguments, "result": each.result}
                for each in answer.tools
            ],
            "premise": answer.premise,
            "answer": answer.text,
            "unanswered": answer.unanswered,
            "usage": result.usage,
        },
        answer.text,
        afterwards=lambda: trace_answers(context.workspace, result.answers),
    )
