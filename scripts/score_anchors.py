"""Scores the router's anchors with the CPU pair, and stores the result in the package.

Run it after changing ask/router_examples.toml, llama.cpp or the engine's decoding. Until then the stored
scores are passed over, and the first question in each workspace computes them.
"""

import asyncio
from contextlib import closing
from typing import Any

import numpy as np

from local_agents.app.workspace import Workspace
from local_agents.ask.router import READING
from local_agents.llm.model_files.profiles import CPU, ModelSettings


def main() -> None:
    with closing(Workspace.from_environment().open_models(ModelSettings(profile=CPU.name))) as pool:
        scores: dict[str, Any] = {
            client.key_of(READING): np.array(asyncio.run(client.score_anchors(READING)), np.float16)
            for client in pool.clients.values()
        }
    assert READING.stored
    np.savez_compressed(READING.stored, **scores)


if __name__ == "__main__":
    main()
