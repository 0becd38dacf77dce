"""A call in flight: its tokens so far, and what it makes of the next logits."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np

from local_agents.llm.backends.llama_cpp.runtime import Logits
from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary
from local_agents.llm.model import BEFORE_LEAD, Call, Failure, ModelError, Reply, Score, too_long

_Made = TypeVar("_Made")
_Reading = Generator[None, Logits, _Made]  # waits for the logits that follow the job's tokens

_LIKELY_ANSWER = 32
_MARKER_TOKENS = 12  # more than the end of a thought takes, where it is no token of its own


class Job:
    """Thinks, writes under a grammar and is scored, each if the call asks for it, always greedily.

    `evaluated` counts the tokens that the model was fed for this job. `forks` are the lengths at which a
    recurrent model's state is worth keeping for other jobs, and `tiled` is how many tokens are read in tiles.
    """

    def __init__(self, index: int, call: Call, vocabulary: Vocabulary, context: int) -> None:
        self.index, self._call, self._vocabulary = index, call, vocabulary
        self.evaluated = self.tiled = self._sampled = self._unread = 0
        self.forks: list[int] = []
        self._lead = lead = call.lead if isinstance(call, Score) else ""
        self._labels = vocabulary.label_tokens(lead, call.labels) if isinstance(call, Score) else []
        at_once = not (call.think or call.schema)
        self.tokens = vocabulary.encode(call.prompt, lead * at_once, thinking=bool(call.think))
        writing = call.max_tokens if call.schema else 0
        joins = call.think or (call.schema and lead)  # text is put between the parts of its answer
        between = len(vocabulary.after_thought("", BEFORE_LEAD + lead)) if joins else 0
        self._context, fixed = context, len(self.tokens) + call.think + between
        if fixed + writing > context:
            raise ModelError(too_long(fixed + writing, context))
        self._likely = fixed + min(writing, _LIKELY_ANSWER)
        self._longest = fixed + writing
        self._steps = self._answer()
        next(self._steps)

    @property
    def likely_length(self) -> int:
        """The KV memory to set aside: a thought often takes its whole budget, and an answer seldom."""
        return min(max(len(self.tokens) + _LIKELY_ANSWER, self._likely), self._longest)

    def step(self, logits: Logits) -> Reply | Failure | None:
        """The result, or None after adding tokens that the model must read first."""
        try:
            self._steps.send(logits)
        except StopIteration as finished:
            reply: Reply = finished.value
            return reply
        except ModelError as error:
            return Failure(str(error))
        return (
            Failure(too_long(len(self.tokens), self._context)) if len(self.tokens) > self._context else None
        )

    def _answer(self) -> _Reading[Reply]:
        call, thought, text, scores = self._call, "", "", tuple[float, ...]()
        if call.think:
            thought = yield from self._think("" if call.schema else self._lead)
        if call.schema:
            text = yield from self._write(call.schema)
        if isinstance(call, Score):
            if call.schema:
                self.tokens += self._vocabulary.tokenise(BEFORE_LEAD + self._lead)
            scores = self._score((yield))
        elif self._sampled:
            self._unread += 1  # the answer's last token
        return Reply(
            nominal_tokens=len(self.tokens),
            text=text,
            log_probabilities=scores,
            thought=thought,
            prompt_tokens=self.evaluated - self._sampled + self._unread,
            generated_tokens=self._sampled,
        )

    def _think(self, lead: str) -> _Reading[str]:
        """Until the model closes its thought or the budget is spent. Then it is closed in the usual way."""
        vocabulary, start = self._vocabulary, len(self.tokens)
        marker = vocabulary.chat.end_of_thought
        for _ in range(self._call.think):
            best = int((yield).argmax())
            self._sampled += 1
            if vocabulary.ends_thought(best):
                self._unread += 1
                break
            self.tokens.append(best)
            if marker and marker in vocabulary.decode(self.tokens[start:][-_MARKER_TOKENS:]):
                break
        thought = vocabulary.decode(self.tokens[start:])
        self.tokens += vocabulary.after_thought(thought, lead)
        return (thought.partition(marker)[0] if marker else thought).strip()

    def _write(self, schema: str) -> _Reading[str]:
        """Tokens that the grammar forces are fed without sampling."""
        matcher, start = self._vocabulary.matcher(schema), len(self.tokens)

        def append(tokens: list[int]) -> None:
            matcher.consume_tokens(tokens)
            self.tokens += tokens

        append(matcher.compute_ff_tokens())
        while True:
            logits = yield
            if not matcher.is_stopped():
                self._sampled += 1
                best = int(logits.argmax())
                if not matcher.validate_tokens([best]):  # seldom so, which saves working out the mask
                    allowed = np.frombuffer(matcher.compute_logit_bias(), dtype=np.uint8)[: len(logits)]
                    best = int(np.where(allowed, logits, -np.inf).argmax())
                append([best])
                append(matcher.compute_ff_tokens())
            if matcher.is_error():
                raise ModelError(f"the grammar broke off: {matcher.get_error().splitlines()[0]}")
            if matcher.is_stopped():
                return self._vocabulary.decode(self.tokens[start:])
            if len(self.tokens) - start >= self._call.max_tokens:
                raise ModelError(f"the answer was not finished after {self._call.max_tokens} tokens")

    def _score(self, logits: Logits) -> tuple[float, ...]:
        shifted = logits.astype(np.float64) - logits.max()
        total = np.log(np.exp(shifted).sum())
        if not np.isfinite(total):
            raise ModelError("its label probabilities are not finite numbers")
        return tuple(float(np.logaddexp.reduce(shifted[own]) - total) for own in self._labels)
