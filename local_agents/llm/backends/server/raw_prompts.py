"""llama-server and Ollama, which take a prompt as it stands, so that it can be the engine's own."""

import ipaddress
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlsplit

from local_agents.errors import BadInputError
from local_agents.llm.backends.server.connection import Connection, Json, RefusedError
from local_agents.llm.backends.server.dialect import (
    PROCESS,
    USUAL_TOP,
    Completion,
    Request,
    as_text,
    likeliest,
)
from local_agents.llm.chat import PROMPT, TEMPLATE_DATE, ChatFormat
from local_agents.llm.model import ModelError, too_long
from local_agents.llm.model_files.gguf_file import UnusableError, read_header
from local_agents.llm.schemas import with_answers_listed

_GREEDY = {"temperature": 0, "top_k": 1, "repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


def _prompt_of(chat: ChatFormat, request: Request) -> str:
    thinks = request.thinking or request.thought is not None
    prompt = (chat.thinking if thinks else chat.answering).replace(PROMPT, as_text(request.prompt))
    if request.thought is not None:
        prompt += as_text(request.thought) + chat.closing_after(request.thought)
    return prompt + as_text(request.begun)


def _stops(chat: ChatFormat, request: Request) -> list[str]:
    return [chat.end_of_thought] if request.thinking and chat.end_of_thought else list(request.stop)


@dataclass
class LlamaServer:
    name: str
    chat: ChatFormat
    context: int
    kind, takes_raw_prompts = "llama-server", True
    can_prefill, most_top, knows_weights = True, 4000, False

    @classmethod
    async def open(cls, connection: Connection, name: str, context: int) -> Self:
        properties = await connection.request(f"/props?model={quote(name)}")
        adds = await connection.request("/tokenize", {"model": name, "content": "", "add_special": True})
        bos = "" if adds["tokens"] else properties["bos_token"]
        chat = ChatFormat.of_template(properties["chat_template"], bos, properties["eos_token"])
        return cls(name, chat, min(context, properties["default_generation_settings"]["n_ctx"]))

    async def describe(self, connection: Connection) -> Json:
        properties = await connection.request(f"/props?model={quote(self.name)}")
        stable = {key: properties.get(key) for key in ("build_info", "chat_template")}
        stable[PROCESS] = properties.get("media_marker")  # drawn at random when it starts
        return stable | {"file": Path(properties.get("model_path", "")).name, "chat": vars(self.chat)}

    async def complete(self, connection: Connection, request: Request) -> Completion:
        stops = _stops(self.chat, request)
        body = _GREEDY | {
            "model": self.name,
            "prompt": _prompt_of(self.chat, request),
            "n_probs": request.top,
        }
        body |= {"n_predict": request.max_tokens, "stop": stops, "preserved_tokens": stops * request.thinking}
        body |= {"cache_prompt": not request.afresh}
        if request.schema:
            body["json_schema"] = with_answers_listed(json.loads(request.schema))
        answer = await connection.request("/completion", body)
        read, written = answer["tokens_evaluated"], answer["tokens_predicted"]
        if answer.get("truncated") or read + written > self.context:
            raise ModelError(too_long(read + request.max_tokens, self.context))
        return Completion(
            text=answer["content"],
            prompt_tokens=read,
            written_tokens=written,
            reused_tokens=read - answer["timings"]["prompt_n"],
            cut_off=answer["stop_type"] == "limit",
            likeliest=likeliest(answer.get("completion_probabilities")),
        )


@dataclass
class Ollama:
    """Its own API, since over OpenAI's it takes no context length and cuts a long prompt without a word."""

    name: str
    chat: ChatFormat
    context: int
    version: str
    kind, takes_raw_prompts = "Ollama", True
    can_prefill, most_top, knows_weights = True, USUAL_TOP, True

    @classmethod
    async def open(cls, connection: Connection, name: str, context: int) -> Self:
        version = (await connection.request("/api/version"))["version"]
        shown = await connection.request("/api/show", {"model": name})
        if shown.get("remote_host"):
            raise BadInputError(
                f"Ollama would send the prompts of {name} to {shown['remote_host']}. Choose a local model."
            )
        facts = shown.get("model_info") or {}
        context = min(context, facts.get(f"{facts.get('general.architecture')}.context_length") or context)
        if template := _template_in_weights(connection.address, shown):
            return cls(name, ChatFormat.of_template(template), context, version)
        rendered = {}
        for thinking in (False, True) if "thinking" in shown.get("capabilities", ()) else (False,):
            body: Json = {"model": name, "prompt": PROMPT, "think": thinking, "_debug_render_only": True}
            body |= {"stream": False, "options": {"num_ctx": context, "num_predict": 1}}
            if not (debug := (await connection.request("/api/generate", body)).get("_debug_info")):
                raise RefusedError(200, f"Ollama {version} does not show its prompts; update it")
            # Some of its templates state today's date.
            rendered[thinking] = re.sub(r"\d{4}-\d\d-\d\d", f"{TEMPLATE_DATE:%F}", debug["rendered_template"])
        signs = shown.get("template", "") + "<think>" * (True in rendered)
        chat = ChatFormat.of_renderer(lambda _, thinking: rendered.get(thinking, rendered[False]), signs)
        return cls(name, chat, context, version)

    async def describe(self, connection: Connection) -> Json:
        digests = {each["name"]: each["digest"] for each in (await connection.request("/api/tags"))["models"]}
        return {"digest": digests.get(self.name), "version": self.version, "chat": vars(self.chat)}

    async def complete(self, connection: Connection, request: Request) -> Completion:
        options: Json = _GREEDY | {"num_ctx": self.context, "num_predict": request.max_tokens}
        if stops := _stops(self.chat, request):
            options["stop"] = stops
        body: Json = {"model": self.name, "prompt": _prompt_of(self.chat, request), "options": options}
        body |= {"raw": True, "stream": False, "truncate": False, "shift": False}
        if request.schema:
            body["format"] = with_answers_listed(json.loads(request.schema))
        if request.top:
            body |= {"logprobs": True, "top_logprobs": request.top}
        answer = await connection.request("/api/generate", body)
        if (read := answer["prompt_eval_count"]) >= self.context:  # older versions ignore `truncate`
            raise ModelError(too_long(None, self.context))
        return Completion(
            text=answer.get("thinking") or answer["response"],
            prompt_tokens=read,
            written_tokens=answer.get("eval_count", 0),
            cut_off=answer.get("done_reason") == "length",
            likeliest=likeliest(answer.get("logprobs")),
        )


def _template_in_weights(address: str, shown: Json) -> str:
    """The maker's own, from Ollama's file on this machine. Ollama only guesses one for an imported GGUF.

    A Modelfile's SYSTEM is only in Ollama's own template, so that one is then used.
    """
    host, blob = (
        urlsplit(address).hostname or "",
        re.search(r"^FROM (/.+)$", shown.get("modelfile", ""), re.M),
    )
    with suppress(OSError, ValueError, UnusableError):
        if (
            blob
            and not shown.get("system")
            and (host == "localhost" or ipaddress.ip_address(host).is_loopback)
        ):
            header = read_header(Path(blob[1]))
            # Ollama adds the first token only where the file asks for it, and its text is not known here.
            if (
                header.numbers.get(b"tokenizer.ggml.add_bos_token", True)
                or "bos_token" not in header.template
            ):
                return header.template
    return ""
