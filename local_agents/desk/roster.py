"""The seats at the desk, built-in and the user's own, each with its prompts, model and tools."""

import hashlib
import inspect
import json
import pkgutil
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from local_agents.desk.policy import read_policy
from local_agents.desk.prompt_sets import PromptSet, check_folder, load_prompts
from local_agents.desk.roles import Role, Stage, label
from local_agents.desk.settings import DeskSettings, OwnAnalyst
from local_agents.desk.statements import statement_schema
from local_agents.errors import BadInputError
from local_agents.evidence.tools import TOOLS, Tool
from local_agents.llm.grammar import grammar_of
from local_agents.llm.model import ModelError
from local_agents.llm.model_files.profiles import Tier
from local_agents.llm.tool_loop import STOP, call_schema

# The tools that each analyst starts from, and those that it may call.
_ANALYST_TOOLS = {
    "fundamental": (("growth", "valuation", "insider_trades"), ("margins", "debt")),
    "news": (("headlines", "macro"), ("headlines",)),
    "sentiment": (("posts",), ("post_volume",)),
    "technical": (("price_moves", "trend", "momentum"), ("volatility", "volume", "order_book")),
}
PRECEDENT_PREFIX, RISK_PREFIX = "M", "R"


@dataclass(frozen=True, eq=False)
class RoleConfig:
    role: str
    brief: PromptSet
    tier: Tier
    max_cites: int
    max_characters: int
    weight: float = 1

    @cached_property
    def key(self) -> str:
        """Stands for all that shapes this seat's calls, its model aside."""
        return _digest(self.role, self.brief.model_dump(), self.max_cites, self.max_characters)


@dataclass(frozen=True, eq=False)
class Analyst:
    """`subject` is the built-in analyst that it is, or is like. `prefix` starts the ids of its facts.

    `key` stands for its seat and its tools.
    """

    config: RoleConfig
    subject: str
    prefix: str
    tools: tuple[Tool, ...]
    more_tools: tuple[Tool, ...]
    key: str


class Roster:
    """Reads and checks every prompt file and tool, so that a fault shows before any model loads."""

    def __init__(self, settings: DeskSettings) -> None:
        self._settings = settings
        self._folder = None if settings.desk.prompts is None else Path(settings.desk.prompts).expanduser()
        if self._folder:
            check_folder(self._folder, settings.own_roles)
        self.analysts = self._analysts()
        self.analyst_weights = {each.config.role: each.config.weight for each in self.analysts}
        self.bull, self.bear, self.facilitator, self.trader = (
            self._config(role, [role]) for role in (Role.BULL, Role.BEAR, Role.FACILITATOR, Role.TRADER)
        )
        self.reviewers = self._reviewers()
        self.manager = self._config(Role.FUND_MANAGER, ["review", Role.FUND_MANAGER])
        self.policy = read_policy(settings)

    @property
    def configs(self) -> list[RoleConfig]:
        debaters = [self.bull, self.bear, self.facilitator]
        return [
            *(each.config for each in self.analysts),
            *debaters,
            self.trader,
            *self.reviewers,
            self.manager,
        ]

    @property
    def digest(self) -> str:
        policy = self.policy and self.policy.as_toml()
        return _digest(
            *(config.key for config in self.configs), *(each.key for each in self.analysts), policy
        )

    @cached_property
    def lineups(self) -> dict[Stage, str]:
        """For each stage, what stands for its seats with their models and weights."""
        return {
            stage: _digest(*((s.key, s.tier, s.weight) for s in self.configs if Stage.of(s.role) is stage))
            for stage in Stage
        }

    def check_grammars(self) -> None:
        schemas = [
            (config.role, statement_schema(text.opening, ("A1",), config.max_cites, config.max_characters))
            for config in self.configs
            for text in config.brief.statements.values()
        ]
        documents = [(role, schema.model_json_schema()) for role, schema in schemas] + [
            (each.config.role, call_schema({tool.name: tool.arguments}, may_stop=True))
            for each in self.analysts
            for tool in each.more_tools
        ]
        for role, document in documents:
            try:
                grammar_of(json.dumps(document))
            except ModelError as error:
                raise BadInputError(
                    f"The {label(role)} cannot be asked: {error}. Simplify its tools or its prompts."
                ) from error

    def _config(self, role: str, files: list[str], weight: float = 1, brief: str | None = None) -> RoleConfig:
        routing, bounds = self._settings.routing, self._settings.desk
        loaded = load_prompts(list(dict.fromkeys(files)), self._folder, brief)
        return RoleConfig(
            str(role), loaded, routing.tier(role), bounds.max_cites, bounds.max_characters, weight
        )

    def _analysts(self) -> tuple[Analyst, ...]:
        weights, analysts = dict(self._settings.analysts.weights), list[Analyst]()
        for name, (tools, more_tools) in _ANALYST_TOOLS.items():
            config = self._config(f"{name}_analyst", ["analyst", f"{name}_analyst"], weights[name])
            analysts.append(_analyst(config, name, name[0].upper(), tools, more_tools))
        for name, own in self._settings.analysts.own.items():
            taken = [PRECEDENT_PREFIX, RISK_PREFIX, *(each.prefix for each in analysts)]
            analysts.append(self._own_analyst(name, own, taken))
        return tuple(each for each in analysts if each.config.weight)

    def _own_analyst(self, name: str, own: OwnAnalyst, taken: list[str]) -> Analyst:
        free = [
            letter for letter in name.upper() + ascii_uppercase if letter.isalpha() and letter not in taken
        ]
        if not free:
            raise BadInputError(f"analysts.own has too many analysts to add {name}. Keep 20 at most.")
        role = f"{name}_analyst"
        config = self._config(role, ["analyst", f"{own.like}_analyst", role], own.weight, own.brief)
        return _analyst(config, own.like, free[0], own.tools, own.more_tools)

    def _reviewers(self) -> tuple[RoleConfig, ...]:
        review, shared = self._settings.review, ["review", "reviewer"]
        configs = [
            self._config(f"{name}_reviewer", [*shared, f"{name}_reviewer"], weight)
            for name, weight in review.weights
        ]
        for name, own in review.own.items():
            role = f"{name}_reviewer"
            configs.append(self._config(role, [*shared, f"{own.like}_reviewer", role], own.weight, own.brief))
        return tuple(config for config in configs if config.weight)


def _analyst(
    config: RoleConfig, subject: str, prefix: str, names: tuple[str, ...], more_names: tuple[str, ...]
) -> Analyst:
    found = {name: find_tool(name) for name in (*names, *more_names)}
    called = [tool.name for tool, _ in found.values()]
    if clash := [name for name in called if name == STOP or called.count(name) > 1]:
        raise BadInputError(f"The {label(config.role)} cannot have another tool named {clash[0]}. Rename it.")
    tools, more_tools = (tuple(found[name][0] for name in group) for group in (names, more_names))
    sources = [source for _, source in found.values()]
    return Analyst(
        config, subject, prefix, tools, more_tools, _digest(config.key, prefix, names, more_names, sources)
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def find_tool(name: str) -> tuple[Tool, str]:
    """The tool, and a hash of its file when it is the user's: `FILE.py:function` or `module:function`."""
    if name in TOOLS:
        return TOOLS[name], ""
    place, colon, attribute = name.rpartition(":")
    if not colon:
        raise BadInputError(f"There is no tool {name}. Use FILE.py:FUNCTION, or one of: {', '.join(TOOLS)}.")
    try:
        function: Callable[..., Any] = (
            runpy.run_path(str(Path(place).expanduser()))[attribute]
            if place.endswith(".py")
            else pkgutil.resolve_name(name)
        )
    except Exception as error:  # the user's code can raise anything
        raise BadInputError(
            f"The tool {name} cannot be loaded ({type(error).__name__}: {error}). Check its file and name."
        ) from error
    tool = Tool.of(function)
    return tool, hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()
