"""`ui`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command


def register(commands: Commands) -> None:
    parser = add_command(commands, "ui", "serve the MLflow UI on loopback", _run)
    parser.add_argument("--port", type=int, default=5000)


def _run(arguments: Namespace, context: Context) -> Output:
    from local_agents.tracking.connection import Address
    from local_agents.tracking.ui import require_free, serve

    if (address := Address(context.workspace.mlruns)).is_server:
        found = f"MLFLOW_TRACKING_URI sends the runs to {address.shown}, which has its own UI. Open that."
        return Output({"url": address.shown}, found)
    require_free(arguments.port)
    return serve(context.workspace.mlruns, arguments.port)
