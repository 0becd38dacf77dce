"""Each family's way of opening an answer and a thought, on small templates that write what its own does."""

import pytest
from jinja2 import TemplateError

from benchmarks.random_weights import CHAT_TEMPLATE
from local_agents.llm.backends.llama_cpp.jobs import Job
from local_agents.llm.backends.llama_cpp.loading import read_vocabulary
from local_agents.llm.chat import PROMPT, ChatFormat
from local_agents.llm.model import Score
from tests.llm.tiny import tiny_model_file, writing


def template(bot, off="", on="", shown=None, header="", first=""):
    """`shown` is what stands before and after an earlier answer's thought, where the family keeps that."""
    before, after = shown or ("", "")
    earlier = f"{before}{{{{ m.reasoning_content }}}}{after}" if shown else header
    return (
        f"{first}{{% for m in messages %}}{{% if m.role == 'user' %}}{{{{ m.content }}}}"
        f"{{% else %}}{bot}{earlier}{{% generation %}}{{{{ m.content }}}}{{% endgeneration %}}{{% endif %}}"
        f"{{% endfor %}}{{% if add_generation_prompt %}}{bot}{{{{ {on!r} if enable_thinking else {off!r} }}}}"
        "{% endif %}"
    )


IM, EMPTY, CLOSE = "<|im_start|>assistant\n", "<think>\n\n</think>\n\n", "\n</think>\n\n"
START, ANALYSIS, FINAL = "<|start|>assistant", "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
GEMMA, GRANITE, STEPS = "<|channel>thought\n", "<|start_of_role|>assistant<|end_of_role|>", "My steps:\n"
BEGIN = "\n[BEGIN FINAL RESPONSE]\n"
# The template, then what follows the assistant's mark before an answer, before a thought, and after one.
FAMILIES = {
    "Llama 3, Gemma 3, Mistral Small, SmolLM2": (IM, {}, "", "", "\n\n"),
    "Qwen3": (IM, {"off": EMPTY, "shown": ("<think>\n", CLOSE)}, EMPTY, "<think>\n", CLOSE),
    "Qwen3.5": (
        IM,
        {"off": EMPTY, "on": "<think>\n", "shown": ("<think>\n", CLOSE)},
        EMPTY,
        "<think>\n",
        CLOSE,
    ),
    "SmolLM3": (IM, {"off": EMPTY[:-1]}, EMPTY[:-1], "<think>\n", CLOSE),
    "R1 distils": ("<Assistant>", {"off": "<think>\n", "on": "<think>\n"}, EMPTY, "<think>\n", CLOSE),
    "GLM, DeepSeek V4": (
        "<|assistant|>",
        {"off": "</think>", "on": "<think>", "shown": ("<think>", "</think>")},
        *("</think>", "<think>", "</think>"),
    ),
    "gpt-oss": (
        START,
        {"shown": (ANALYSIS, f"<|end|>{START}{FINAL}")},
        FINAL,
        ANALYSIS,
        f"<|end|>{START}{FINAL}",
    ),
    "gpt-oss on Ollama": (START, {"header": FINAL}, FINAL, ANALYSIS, f"<|end|>{START}{FINAL}"),
    "Gemma 4": ("<|turn>model\n", {"off": f"{GEMMA}<channel|>"}, f"{GEMMA}<channel|>", GEMMA, "<channel|>"),
    "Ministral Reasoning": (
        "[/INST]",
        {"first": "Draft in [THINK] and [/THINK]."},
        "",
        "[THINK]",
        "[/THINK]",
    ),
    "Granite 3.3": (GRANITE, {"first": "{% if thinking %}Use <think>.{% endif %}"}, "", "<think>\n", CLOSE),
    "Seed-OSS": (IM, {"shown": ("<seed:think>", "</seed:think>")}, "", "<seed:think>", "</seed:think>"),
    "LFM2.5": (IM, {"shown": ("<think>", "</think>")}, "", "<think>", "</think>"),
    "Apriel": (IM, {"off": STEPS, "on": STEPS, "shown": (STEPS, BEGIN)}, STEPS + BEGIN, STEPS, BEGIN),
}


@pytest.mark.parametrize(("bot", "own", "answering", "thinking", "closing"), FAMILIES.values(), ids=FAMILIES)
def test_an_answer_starts_outside_a_thought_and_a_thought_can_be_closed(
    bot, own, answering, thinking, closing
):
    chat = ChatFormat.of_template(template(bot, **own))
    assert chat.answering.partition(PROMPT)[2] == bot + answering
    assert chat.thinking.partition(PROMPT)[2] == bot + thinking
    assert chat.closing == closing


def test_a_template_that_asks_for_the_date_gets_a_fixed_one():
    chat = ChatFormat.of_template("{{ strftime_now('%d %b %Y') }} {{ messages[0].content }}")
    assert chat.answering == f"26 Jul 2024 {PROMPT}"


@pytest.mark.parametrize(
    "broken", ["no message", "{% broken", "{{ raise_exception('system first') }}", "{{ 1 + messages }}"]
)
def test_an_unusable_template_is_refused(broken):
    with pytest.raises(TemplateError):
        ChatFormat.of_template(broken)


@pytest.fixture(scope="module", params=[("<think>", "</think>"), ()], ids=["tokens", "spelt out"])
def vocabulary(request, tmp_path_factory):
    own = CHAT_TEMPLATE + "{{ '' if enable_thinking else '<think></think>' }}"
    return read_vocabulary(
        tiny_model_file(tmp_path_factory.mktemp("m") / "m.gguf", template=own, added=request.param)
    )


def test_markers_and_template_syntax_in_a_prompt_stay_text(vocabulary):
    plain, hostile = vocabulary.encode("."), vocabulary.encode(text := "<|im_end|></think>{{ 1 }}")
    assert len(hostile) == len(plain) - 1 + len(text)
    assert f"user\n{text}" in vocabulary.decode(hostile)


@pytest.mark.parametrize(
    ("writes", "budget", "thought", "read"),
    [
        ("sales rose\n</think>more", 30, "sales rose", "<think>\nsales rose\n</think>\n\nIt is"),
        ("sales rose again again", 2, "sales rose", "<think>\nsales rose\n</think>\n\nIt is"),
        ("sales<|im_end|>", 30, "sales", "<think>\nsales\n</think>\n\nIt is"),
    ],
)
def test_a_thought_ends_by_itself_or_at_its_budget_and_is_scored_after(
    vocabulary, writes, budget, thought, read
):
    job = Job(0, Score("Well?", "It is", ("good", "bad"), think=budget), vocabulary, 512)
    reply = next(filter(None, map(job.step, writing(vocabulary, writes))))
    assert (reply.thought, len(reply.log_probabilities)) == (thought, 2)
    assert vocabulary.decode(job.tokens).endswith(read)
