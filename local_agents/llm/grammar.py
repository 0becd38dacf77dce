"""A JSON Schema as a grammar, which needs no weights to check."""

from functools import cache

from local_agents.llm.model import ModelError


@cache
def grammar_of(schema: str) -> str:
    """Outlines writes the grammar and llguidance, one of its back ends, walks it lazily.

    Outlines' own index takes seconds to build for bounded text, and each set of cited facts is a new schema.

    A grammar compiles in about 2 ms, so it is kept in memory and not on disk.
    """
    from llguidance import LLMatcher
    from outlines_core.json_schema import build_regex_from_schema

    try:
        grammar = LLMatcher.grammar_from_regex(build_regex_from_schema(schema, ""))
    except ValueError as error:
        raise ModelError(f"the schema does not compile: {error}") from error
    if problem := LLMatcher.validate_grammar(grammar):
        raise ModelError(f"the schema does not compile: {problem.splitlines()[0]}")
    return grammar
