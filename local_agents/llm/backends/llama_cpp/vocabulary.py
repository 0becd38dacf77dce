"""A loaded model's tokens: prompts and labels in, grammars over them out."""

import ctypes
from functools import cached_property

import llama_cpp
from llguidance import LLMatcher, LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from local_agents.llm.backends.llama_cpp.chat import ChatFormat
from local_agents.llm.grammar import grammar_of
from local_agents.llm.model import ModelError


class Vocabulary:
    """Tokenises prompts under the model's chat template, and compiles schemas against its tokens."""

    def __init__(self, vocab: llama_cpp.llama_vocab_p, template: str) -> None:
        self._vocab = vocab
        self.size: int = llama_cpp.llama_vocab_n_tokens(vocab)
        self._bos: int = llama_cpp.llama_vocab_bos(vocab)
        control = {
            self._name(token): token
            for token in range(self.size)
            if llama_cpp.llama_vocab_is_control(vocab, token) and self._name(token)
        }
        eos = llama_cpp.llama_vocab_eos(vocab)
        self._chat = ChatFormat(template, control, self._name(self._bos), self._name(eos))
        self._grammars: dict[str, LLMatcher] = {}
        self._labels: dict[tuple[str, tuple[str, ...]], list[list[int]]] = {}

    def encode(self, prompt: str, lead: str = "") -> list[int]:
        tokens: list[int] = []
        for piece in self._chat.pieces(prompt, lead):
            tokens += self._tokenise(piece) if isinstance(piece, str) else [piece]
        if llama_cpp.llama_vocab_get_add_bos(self._vocab) and tokens[0] != self._bos:
            tokens.insert(0, self._bos)
        return tokens

    def label_tokens(self, lead: str, labels: tuple[str, ...]) -> list[list[int]]:
        """For each label, the tokens that can start it after `lead`, in lower case or capitalised."""
        lead = lead[-12:]  # only its end bears on the next token, and a long lead is slow to tokenise
        if (lead, labels) in self._labels:
            return self._labels[lead, labels]
        offset = len(self._tokenise(lead))
        before = f"{lead} " if lead[-1:].isalnum() else lead
        starts = [
            {self._tokenise(before + spelling)[offset] for spelling in (label, label.capitalize())}
            for label in labels
        ]
        shared = {token for own in starts for token in own if sum(token in other for other in starts) > 1}
        if not all(own - shared for own in starts):
            raise ModelError(f"the labels {', '.join(labels)} start with the same token")
        return self._labels.setdefault((lead, labels), [sorted(own - shared) for own in starts])

    def matcher(self, schema: str) -> LLMatcher:
        """A fresh walk through the schema's grammar."""
        if schema not in self._grammars:
            grammar = LLMatcher(self._grammar_tokens, grammar_of(schema), log_level=0)
            if grammar.is_error():
                raise ModelError(f"the schema does not compile: {grammar.get_error()}")
            self._grammars[schema] = grammar
        return self._grammars[schema].deep_copy()

    def decode(self, tokens: list[int]) -> str:
        return self._grammar_tokens.decode_str(tokens)

    @cached_property
    def _grammar_tokens(self) -> LLTokenizer:
        return lltokenizer_from_vocab(self._vocab)

    def _name(self, token: int) -> str:
        return llama_cpp.llama_vocab_get_text(self._vocab, token).decode() if token >= 0 else ""

    def _tokenise(self, text: str) -> list[int]:
        raw = text.encode()
        buffer = (ctypes.c_int32 * (3 * len(raw) + 4))()  # a space may become a three-byte marker
        count = llama_cpp.llama_tokenize(self._vocab, raw, len(raw), buffer, len(buffer), False, False)
        return buffer[:count]
