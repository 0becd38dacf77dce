"""Any server with OpenAI's chat completions, such as vLLM or LM Studio. It applies the template itself."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Self

from local_agents.llm.backends.server.connection import Connection, Json, RefusedError
from local_agents.llm.backends.server.dialect import USUAL_TOP, Completion, Request, as_text, likeliest
from local_agents.llm.model import ModelError, too_long

_GO_ON = "Now give your answer."
_THOUGHT_MARKS = re.compile(r"^\s*<think>|</think>.*", re.DOTALL)
_SEAM_TOKENS = 4  # that cutting a text in two may add
_SURELY_WHOLE = 512  # bytes: no server's context is shorter
_STABLE = ("id", "root", "digest", "meta", "max_model_len", "quantization")


async def listed_models(connection: Connection) -> dict[str, Json]:
    return {each["id"]: each for each in (await connection.request("/v1/models"))["data"]}


class OpenAIChat:
    kind, knows_weights, takes_raw_prompts = "an OpenAI-compatible server", False, False

    def __init__(self, name: str, context: int) -> None:
        self._name, self.context = name, context
        self.can_prefill, self.most_top = True, USUAL_TOP
        self._extended = True  # with vLLM's fields, which most other servers ignore
        self._whole_up_to, self._template_tokens = _SURELY_WHOLE, 0

    @classmethod
    async def open(cls, connection: Connection, name: str, listed: Json, context: int) -> Self:
        self, asked = cls(name, min(context, listed.get("max_model_len") or context)), Request("Hello.", 1)
        try:
            bare = await self._send(connection, asked)
        except RefusedError:
            self._extended = False
            bare = await self._send(connection, asked)
        self._template_tokens = bare.prompt_tokens
        try:  # a server that closes the begun answer and opens another reads more than its one word
            begun = await self._send(connection, replace(asked, begun="The"))
            self.can_prefill = 0 < begun.prompt_tokens - bare.prompt_tokens <= 2
        except RefusedError:
            self.can_prefill = False
        for self.most_top in (USUAL_TOP, 10, 5):
            with suppress(RefusedError):
                await self._send(connection, replace(asked, top=self.most_top))
                break
        return self

    async def describe(self, connection: Connection) -> Json:
        listed = (await listed_models(connection)).get(self._name, {})
        return {key: listed[key] for key in _STABLE if key in listed}

    async def complete(self, connection: Connection, request: Request) -> Completion:
        """Some servers cut a long prompt without a word. Then it counts fewer tokens than its halves."""
        text = f"{request.prompt} {request.thought or ''} {request.begun}"
        if (words := len(text.split())) > self.context:
            raise ModelError(too_long(None, self.context))
        completion, size = await self._send(connection, request), len(text.encode())
        read, whole = completion.prompt_tokens, completion.prompt_tokens >= words * 0.9
        if whole and size > self._whole_up_to:
            middle = request.prompt.rfind(" ", 0, len(request.prompt) // 2) + 1 or len(request.prompt) // 2
            rest = replace(request, prompt=request.prompt[middle:], max_tokens=1, schema="", top=0)
            halves = (Request(request.prompt[:middle].rstrip(), 1), rest)
            apart = sum([(await self._send(connection, half)).prompt_tokens for half in halves])
            whole = read >= apart - self._template_tokens - _SEAM_TOKENS
        if not whole:
            raise ModelError(f"the server cut the prompt short, to {read} tokens; give it a longer context")
        if read + completion.written_tokens > self.context:
            raise ModelError(too_long(read + completion.written_tokens, self.context))
        self._whole_up_to = max(self._whole_up_to, size)
        return completion

    async def _send(self, connection: Connection, request: Request) -> Completion:
        answer = await connection.request("/v1/chat/completions", self._body(request))
        if not (usage := answer.get("usage") or {}).get("prompt_tokens"):
            raise ModelError("the server counts no tokens, so a prompt that it cut short would go unseen")
        choice = answer["choices"][0]
        message = choice["message"]
        text = message.get("content") or ""
        if request.thinking:
            text = (
                message.get("reasoning_content") or message.get("reasoning") or _THOUGHT_MARKS.sub("", text)
            )
        return Completion(
            text=text,
            prompt_tokens=usage["prompt_tokens"],
            written_tokens=usage.get("completion_tokens") or 0,
            reused_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            cut_off=choice.get("finish_reason") == "length",
            likeliest=likeliest((choice.get("logprobs") or {}).get("content")),
        )

    def _body(self, request: Request) -> Json:
        turns = [("user", request.prompt)]
        if request.thought:
            turns += [("assistant", request.thought), ("user", _GO_ON)]
        if request.begun:
            turns.append(("assistant", request.begun))
        body: Json = {
            "model": self._name,
            "messages": [{"role": role, "content": as_text(text)} for role, text in turns],
            "max_tokens": request.max_tokens,
            "temperature": 0,
            "seed": 0,
        }
        if request.schema:
            schema = {"name": "answer", "schema": json.loads(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.top:
            body |= {"logprobs": True, "top_logprobs": request.top}
        if self._extended:
            body["chat_template_kwargs"] = {"enable_thinking": request.thinking}
            if request.begun:
                body |= {"continue_final_message": True, "add_generation_prompt": False}
        return body
