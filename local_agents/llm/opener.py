"""The one way to open a model: which back end runs a name or a path."""

import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from local_agents.errors import BadInputError
from local_agents.llm.backends.dask import Cluster, ClusterModel
from local_agents.llm.backends.llama_cpp.engine import Engine, engine_version
from local_agents.llm.model import Model
from local_agents.llm.model_files.library import ModelFile, ModelLibrary, models_folder
from local_agents.llm.model_files.profiles import ON_SERVER, Profile

Opener = Callable[[str, Profile, ModelLibrary, Cluster | None], Model]


def open_model(spec: str, profile: Profile, library: ModelLibrary, cluster: Cluster | None = None) -> Model:
    """Raises BadInputError if `spec` names no usable model. It loads nothing, but does ask a server."""
    if spec.startswith(ON_SERVER):
        from local_agents.llm.backends.server.model import ServerModel  # its client is slow to import

        return ServerModel(spec, profile, library.folder / "servers.json")
    engine_version()  # its lack is worth knowing before that of the weights
    file, partner = library.resolve(spec), None
    with suppress(BadInputError):  # a fault of the profile's other model is reported when that one is opened
        other = library.resolve(profile.deep if spec == profile.quick else profile.quick)
        partner = None if other.sha256 == file.sha256 else other
    engine = Engine(file, profile, partner)
    if cluster is None:
        return engine
    return ClusterModel(cluster, engine.info, partial(_open_on_worker, file, profile, partner))


def _open_on_worker(file: ModelFile, profile: Profile, partner: ModelFile | None) -> Engine:
    """Files are found by their hash in the worker's own models folder, since paths differ by machine."""
    library = ModelLibrary(models_folder())
    own = {each.sha256: each for each in library.installed()}
    if file.sha256 not in own:
        raise BadInputError(
            f"The worker on {platform.node()} has no copy of {file.name} in {library.folder}. Pull or add "
            "the same file there, or start the worker with LOCAL_AGENTS_MODELS set to its folder."
        )
    return Engine(own[file.sha256], profile, partner and own.get(partner.sha256))
