"""Imported by the process from which every command is forked. It runs a study, so that no fork waits for a
library to load or to fill its caches."""

import gc
import os
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from local_agents.app import tune
from local_agents.cli.main import main
from local_agents.storage import write_whole
from tests.faults.processes import TUNE, furnish
from tests.scripted import ScriptedOpener

import_module("huggingface_hub.file_download")
import_module("local_agents.llm.model_files.convert")
# The page is still written and attached, but drawing it would be a seventh of each study's time.
tune.write_study_page = lambda result: write_whole(result.report, result.judgement.reason)
with TemporaryDirectory() as home, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
    os.environ["LOCAL_AGENTS_HOME"] = str(furnish(Path(home)))
    os.chdir(home)
    main(TUNE.split(), opener=ScriptedOpener())
    os.chdir("/")
gc.freeze()
