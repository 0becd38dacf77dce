"""`doctor`."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from local_agents.cli.command import Commands, Context, Output, add_command, user_path
from local_agents.report.terminal import paragraphs, table


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", "load the models, time a few calls and check the GPU", _doctor)
    parser.add_argument(
        "--report",
        nargs="?",
        const=Path("gpu-report.json"),
        type=user_path,
        metavar="FILE",
        help="also compare the GPU with the CPU, and write all to FILE, by default gpu-report.json",
    )


def _doctor(arguments: Namespace, context: Context) -> Output:
    from local_agents.llm.model_files.doctor import diagnose
    from local_agents.llm.model_files.gpu_report import examine_device, without_paths
    from local_agents.storage import explained

    workspace = context.workspace
    found = diagnose(workspace.library, context.settings.models, workspace.open_model)
    report = examine_device(found, workspace.open_model) if arguments.report else {}
    document = asdict(found) | report | {"profile": found.profile.model_dump()}
    if arguments.report:
        with explained(str(arguments.report)):  # written plainly, to leave no lock file in the user's folder
            arguments.report.parent.mkdir(parents=True, exist_ok=True)
            arguments.report.write_text(without_paths(json.dumps(document, indent=1)), encoding="utf-8")
    gpus = ["{name}, {free_gb:.1f} of {total_gb:.1f} GiB free".format_map(gpu) for gpu in found.gpus]
    placed = {
        name: (each.gpu_layers, each.cells, each.steps.batch, each.sequences)
        for name, each in found.models.items()
    }
    rows = [
        (name, *placed.get(name, (None, None, None, found.profile.parallel)), round(speed.tokens_per_second))
        for name, speed in found.speeds.items()
    ]
    headings = ("model", "layers on GPU", "KV tokens", "batch", "calls at once", "tokens a second")
    text = paragraphs(
        found.llama_cpp_python
        and f"llama-cpp-python {found.llama_cpp_python} can use {'; '.join(gpus) or 'the CPU alone'}.\n"
        f"The profile {found.profile.name} is for the {'GPU' if found.profile.gpu else 'CPU'}.",
        table(headings, rows) if rows else None,
        "\n".join(
            f"The scores of {name} are within {gap:.2f} of the CPU's, in log-odds."
            for name, gap in report.get("log_odds_from_cpu", {}).items()
        ),
        "\n".join(found.notes),
        None if found.problems else "No problem was found.",
        arguments.report and f"The report is in {arguments.report}. It holds no prompt, market data or key.",
    )
    return Output(document, text, failure="\n".join(found.problems) or None)
