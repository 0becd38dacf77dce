"""A call in flight: its tokens so far, and what it makes of the next logits."""

from abc import ABC, abstractmethod

import numpy as np

from local_agents.llm.backends.llama_cpp.runtime import Logits, Runtime
from local_agents.llm.model import Call, Failure, Generate, ModelError, Reply, Score

_LIKELY_REST = 32


class Job(ABC):
    """`evaluated` counts the tokens that the model was fed for this job."""

    def __init__(self, index: int, tokens: list[int], room: int, context: int) -> None:
        if len(tokens) + room > context:
            raise ModelError(
                f"the call needs {len(tokens) + room} tokens and the context holds {context}; lower "
                "debate.rounds, desk.max_characters or desk.max_cites"
            )
        self.index = index
        self.tokens = tokens
        self.evaluated = 0
        self._longest = len(tokens) + room

    @property
    def likely_length(self) -> int:
        """The KV memory to set aside: few answers come near their cap."""
        return min(len(self.tokens) + _LIKELY_REST, self._longest)

    @abstractmethod
    def step(self, logits: Logits) -> Reply | Failure | None:
        """The result, or None after adding tokens that the model must read first."""


class ScoreJob(Job):
    def __init__(self, index: int, call: Score, runtime: Runtime) -> None:
        super().__init__(index, runtime.vocabulary.encode(call.prompt, call.lead), 0, runtime.context)
        self._labels = runtime.vocabulary.label_tokens(call.lead, call.labels)

    def step(self, logits: Logits) -> Reply:
        shifted = logits.astype(np.float64) - logits.max()
        total = np.log(np.exp(shifted).sum())
        return Reply(
            nominal_tokens=len(self.tokens),
            log_probabilities=tuple(float(np.logaddexp.reduce(shifted[own]) - total) for own in self._labels),
            prompt_tokens=self.evaluated,
        )


class GenerateJob(Job):
    """Greedy decoding under a grammar. Tokens that the grammar forces are fed without sampling."""

    def __init__(self, index: int, call: Generate, runtime: Runtime) -> None:
        self._vocabulary = runtime.vocabulary
        super().__init__(index, self._vocabulary.encode(call.prompt), call.max_tokens, runtime.context)
        self._start = len(self.tokens)
        self._cap = call.max_tokens
        self._sampled = 0
        self._matcher = self._vocabulary.matcher(call.schema)
        self._append(self._matcher.compute_ff_tokens())

    def step(self, logits: Logits) -> Reply | Failure | None:
        if not self._matcher.is_stopped():
            self._sampled += 1
            self._append([self._best_allowed(logits)])
            self._append(self._matcher.compute_ff_tokens())
        answer = self.tokens[self._start :]
        if self._matcher.is_error():
            return Failure(f"the grammar broke off: {self._matcher.get_error().splitlines()[0]}")
        if self._matcher.is_stopped():
            return Reply(
                nominal_tokens=len(self.tokens),
                text=self._vocabulary.decode(answer),
                prompt_tokens=self.evaluated - max(self._sampled - 1, 0),  # the last one is not fed back
                generated_tokens=self._sampled,
            )
        if len(answer) >= self._cap:
            return Failure(f"the answer was not finished after {self._cap} tokens")
        return None

    def _best_allowed(self, logits: Logits) -> int:
        best = int(logits.argmax())
        if self._matcher.validate_tokens([best]):  # usually so, which saves working out the mask
            return best
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), dtype=np.uint8)[: len(logits)]
        return int(np.where(allowed, logits, -np.inf).argmax())

    def _append(self, tokens: list[int]) -> None:
        self._matcher.consume_tokens(tokens)
        self.tokens += tokens


def start_job(index: int, call: Call, runtime: Runtime) -> Job:
    return ScoreJob(index, call, runtime) if isinstance(call, Score) else GenerateJob(index, call, runtime)
