"""`doctor`."""

from argparse import Namespace
from dataclasses import asdict

from local_agents.cli.command import Commands, Context, Output, add_command
from local_agents.report.terminal import paragraphs, table


def register(commands: Commands) -> None:
    add_command(commands, "doctor", "check that the build uses the GPU and the models are ready", _doctor)


def _doctor(_: Namespace, context: Context) -> Output:
    from local_agents.llm.model_files.doctor import diagnose

    found = diagnose(context.workspace.library, context.settings.models)
    gpus = ["{name}, {free_gb:.1f} of {total_gb:.1f} GiB free".format_map(gpu) for gpu in found.gpus]
    rows = [
        (name, each.gpu_layers, each.cells, each.steps.batch, each.sequences)
        for name, each in found.models.items()
    ]
    text = paragraphs(
        f"llama-cpp-python {found.llama_cpp_python} can use {'; '.join(gpus) or 'the CPU alone'}.\n"
        f"The profile {found.profile.name} runs on the {'GPU' if found.uses_gpu else 'CPU'}.",
        table(("model", "layers on GPU", "KV tokens", "batch", "calls at once"), rows) if rows else None,
        "\n".join(found.notes),
        None if found.problems else "No problem was found.",
    )
    return Output(asdict(found), text, failure="\n".join(found.problems) or None)
