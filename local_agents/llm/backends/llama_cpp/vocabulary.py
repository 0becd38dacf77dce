"""A loaded model's tokens: prompts and labels in, grammars over them out."""

import ctypes
import re
import weakref
from functools import cached_property

import llama_cpp
from llguidance import LLMatcher, LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from local_agents.llm.chat import MARKER, PROMPT, ChatFormat
from local_agents.llm.grammar import grammar_of
from local_agents.llm.model import ModelError


class Vocabulary:
    """Tokenises prompts under the model's chat template, and compiles schemas against its tokens."""

    def __init__(self, model: llama_cpp.llama_model_p) -> None:
        """It owns `model`, of which the vocabulary alone need be loaded."""
        weakref.finalize(self, llama_cpp.llama_model_free, model)
        vocab = llama_cpp.llama_model_get_vocab(model)
        assert vocab
        self._vocab = vocab
        self.size: int = llama_cpp.llama_vocab_n_tokens(vocab)
        self._bos: int = llama_cpp.llama_vocab_bos(vocab)
        self._control = {
            self._name(token): token
            for token in range(self.size)
            if llama_cpp.llama_vocab_is_control(vocab, token) and self._name(token)
        }
        longest_first = sorted(self._control, key=len, reverse=True)
        self._any_control = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        template = (llama_cpp.llama_model_chat_template(model, None) or b"").decode(errors="replace")
        eos = llama_cpp.llama_vocab_eos(vocab)
        self.chat = ChatFormat.of_template(template, self._name(self._bos), self._name(eos))
        self._thought_ends = {*self._control.values(), *self._own_token(self.chat.end_of_thought)}
        # llama.cpp reads a marker such as </think> as its token even in plain text, unless it is cut in two.
        markers = set(MARKER.findall(self.chat.thinking + self.chat.closing)) - self._control.keys()
        cuts = [
            f"(?<={re.escape(each[0])})(?={re.escape(each[1:])})" for each in markers if self._own_token(each)
        ]
        self._inside_marker = re.compile("|".join(cuts) or "(?!)")
        self._grammars: dict[str, LLMatcher] = {}
        self._labels: dict[tuple[str, tuple[str, ...]], list[list[int]]] = {}

    def encode(self, prompt: str, lead: str = "", *, thinking: bool = False) -> list[int]:
        """Up to and including the answer's first words, or up to the start of a thought."""
        tokens = self._formatted(self.chat.thinking if thinking else self.chat.answering, prompt, lead)
        if llama_cpp.llama_vocab_get_add_bos(self._vocab) and tokens[0] != self._bos:
            tokens.insert(0, self._bos)
        return tokens

    def ends_thought(self, token: int) -> bool:
        return token in self._thought_ends or bool(llama_cpp.llama_vocab_is_eog(self._vocab, token))

    def after_thought(self, thought: str, lead: str) -> list[int]:
        """What closes a thought and begins the answer. The model may have spelt out the closing's start."""
        closing, marker = self.chat.closing_after(thought), self.chat.end_of_thought
        if marker and marker in thought:
            closing = closing.partition(marker)[2].removeprefix(thought.partition(marker)[2])
        return self._formatted(closing, "", lead) or self.tokenise("\n")

    def label_tokens(self, lead: str, labels: tuple[str, ...]) -> list[list[int]]:
        """For each label, the tokens that can start it after `lead`, in lower case or capitalised."""
        lead = lead[-12:]  # only its end bears on the next token, and a long lead is slow to tokenise
        if (lead, labels) in self._labels:
            return self._labels[lead, labels]
        offset = len(self.tokenise(lead))
        before = f"{lead} " if lead[-1:].isalnum() else lead
        starts = [
            {self.tokenise(before + spelling)[offset] for spelling in (label, label.capitalize())}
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

    def _formatted(self, form: str, prompt: str, lead: str) -> list[int]:
        """Only the form's own text can be a control token or a marker: the prompt and the lead stay text."""
        tokens: list[int] = []
        pieces = self._any_control.split(form)
        for place, piece in enumerate(pieces, start=1):
            if piece in self._control:
                tokens.append(self._control[piece])
                continue
            before, holds_prompt, after = piece.partition(PROMPT)
            runs = [before]
            for text, following in (
                (prompt if holds_prompt else "", after),
                (lead * (place == len(pieces)), ""),
            ):
                first, *rest = self._inside_marker.split(text)
                runs[-1] += first
                runs += rest
                runs[-1] += following
            tokens += (token for run in runs if run for token in self.tokenise(run))
        return tokens

    def _own_token(self, marker: str) -> list[int]:
        return [token for token in self.tokenise(marker) if self._name(token) == marker]

    def _name(self, token: int) -> str:
        return llama_cpp.llama_vocab_get_text(self._vocab, token).decode() if token >= 0 else ""

    def tokenise(self, text: str) -> list[int]:
        raw = text.encode()
        buffer = (ctypes.c_int32 * (3 * len(raw) + 4))()  # a space may become a three-byte marker
        count = llama_cpp.llama_tokenize(self._vocab, raw, len(raw), buffer, len(buffer), False, False)
        return buffer[:count]
