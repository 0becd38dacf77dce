"""The server back end and its faults, on a loopback stand-in."""

import asyncio
import json
import math
import threading
from contextlib import closing

import pytest

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.backends.server import connection
from local_agents.llm.backends.server.dialect import Completion, Request
from local_agents.llm.backends.server.identity import digest_of
from local_agents.llm.backends.server.writing import write_from_opening
from local_agents.llm.model import Failure, ModelError, Reply, Score
from local_agents.llm.schemas import with_answers_listed
from local_agents.llm.tool_loop import call_schema
from tests.llm.stand_in import StandIn
from tests.llm.test_choice import CHOICE
from tests.llm.test_client import QUESTION
from tests.llm.test_contract import SCHEMA, substance, summary, tone
from tests.scripted import client_of, results

ROSE = tone("Sales rose.")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(connection, "PAUSES", (0.01, 0.02, 0.05, 0.1, 0.2, 0.2, 0.2))
    monkeypatch.delenv(connection.KEY_VARIABLE, raising=False)
    with closing(StandIn()) as running:
        yield running


@pytest.mark.parametrize(
    ("lack", "cause"),
    [
        ("logprobs", "no log-probabilities"),
        ("schemas", "does not fit the schema"),
        ("counts", "counts no tokens"),
    ],
)
def test_a_server_that_can_do_too_little_is_refused_at_the_start(server, tmp_path, lack, cause):
    setattr(server, lack, False)
    with pytest.raises(BadInputError, match=f"cannot run server:tiny.*{cause}.*built-in engine"):
        server.open(tmp_path)


def test_a_wrong_name_address_or_lack_of_one_is_explained(server, tmp_path):
    with pytest.raises(BadInputError, match=r"no model 'tinny'.*server:tiny, server:other"):
        server.open(tmp_path, "server:tinny")
    with pytest.raises(BadInputError, match="Give its address"):
        server.open(tmp_path, server=None)
    with pytest.raises(BadInputError, match="without an endpoint's path"):
        server.open(tmp_path, server=f"{server.address}/v1/chat/completions")
    assert server.open(tmp_path, server=f"{server.address}/v1/").info.name == "server:tiny"
    server.close()
    with pytest.raises(BadInputError, match="does not answer"):
        server.open(tmp_path)


def test_requests_run_in_parallel_up_to_the_setting(server, tmp_path):
    served, server.seconds = server.open(tmp_path, parallel=3), 0.2
    assert all(isinstance(each, Reply) for each in results(served, [tone(f"Case {n}") for n in range(6)]))
    assert server.most_busy == 3


@pytest.mark.parametrize("faults", [[429] * 5, [503, 502], [500, 500], ["drop"], ["hang"]])
def test_a_passing_fault_changes_no_reply(server, tmp_path, faults):
    served = server.open(tmp_path, timeout=0.6)
    expected, server.faults = substance(results(served, [ROSE])), faults
    assert substance(results(served, [ROSE])) == expected
    assert faults == []


def prompts(server):
    return [body["messages"][0]["content"] for _, body in server.requests if body]


def cut_off(answer):
    return answer | {"choices": [{"message": {"content": '{"cites": ["N'}, "finish_reason": "length"}]}


def not_a_number(answer):
    answer["choices"][0]["logprobs"]["content"][0]["top_logprobs"][0]["logprob"] = math.nan
    return answer


@pytest.mark.parametrize(
    ("call", "faults", "cause"),
    [
        (ROSE, [500] * 3, "failed 3 times: status 500: fault 500"),
        (ROSE, ["hang"] * 3, "no answer came in 0.6 s"),
        (ROSE, [400], "refused the request with status 400"),
        (ROSE, [307], "status 307"),
        (ROSE, ["html"], "not a JSON object"),
        (ROSE, [lambda answer: answer | {"choices": []}], "does not follow the protocol"),
        (ROSE, [not_a_number], "not those of probabilities"),
        (summary("Sales rose."), [cut_off], "not finished after 256 tokens"),
    ],
)
def test_a_lasting_fault_fails_its_call_alone(server, tmp_path, call, faults, cause):
    served, server.faults = server.open(tmp_path, parallel=1, timeout=0.6), list(faults)
    failed, fine = results(served, [call, Score("Zero.", "It is", ("bad", "good"))])
    assert cause in failed.cause and isinstance(fine, Reply)


@pytest.mark.parametrize(("status", "cause"), [(429, "stays down or busy"), (500, "24 calls in a row")])
def test_a_server_that_stays_down_stops_the_run(server, tmp_path, status, cause):
    served, server.faults = server.open(tmp_path), [status] * 999
    with pytest.raises(LocalAgentsError, match=f"{cause}.*finished calls are kept") as stopped:
        results(served, [tone(f"Case {n}") for n in range(40)])
    assert not isinstance(stopped.value, ModelError)


def restart(server, weights):
    def fault(_):
        server.close()
        server.weights = weights
        threading.Timer(0.1, server.start).start()
        return "drop"

    server.faults = [fault]


def test_a_restart_is_waited_for_unless_it_brings_other_weights(server, tmp_path):
    served, calls = server.open(tmp_path, parallel=1), [tone(f"Case {n}") for n in range(5)]
    expected = substance(results(served, calls))
    restart(server, "first")
    assert substance(results(served, calls)) == expected
    restart(server, "second")
    with pytest.raises(LocalAgentsError, match="no longer has the server:tiny"):
        results(served, calls)


def test_no_reply_is_given_of_weights_that_changed_without_an_outage(server, tmp_path):
    served = server.open(tmp_path, parallel=1)
    server.faults = [None, lambda answer: setattr(server, "weights", "second") or answer]
    with pytest.raises(LocalAgentsError, match="no longer has"):
        asyncio.run(anext(served.run([tone(f"Case {n}") for n in range(5)])))


def test_the_cache_tells_a_changed_model_from_the_same_name(server, tmp_path):
    def fingerprint(weights):
        server.weights = weights
        return server.open(tmp_path).info.fingerprint

    assert fingerprint("first") != fingerprint("second") != fingerprint("third")
    assert fingerprint("first") == fingerprint("first")


def test_rounding_does_not_make_another_model(tmp_path):
    def digest(shift):
        return digest_of({"id": "m"}, [{"a": -1 + shift, "b": -2 - shift}], tmp_path / "seen.json")

    assert digest(0) == digest(0.02) != digest(0.3)


@pytest.mark.parametrize("words", [310, 330, 420, 2000])
@pytest.mark.parametrize("block", [1, 20, 150])
def test_a_prompt_that_the_server_cuts_short_is_a_failure(server, tmp_path, words, block):
    served = server.open(tmp_path)
    server.kept = lambda tokens: tokens - max(math.ceil((tokens - 300) / block), 0) * block
    whole, cut = results(served, [tone("word " * 200), tone("word " * words)])
    assert isinstance(whole, Reply)
    assert isinstance(cut, Failure) and "cut the prompt short" in cut.cause


def test_a_missing_label_is_asked_for_by_name_and_never_invented(server, tmp_path):
    client = client_of(server.open(tmp_path))
    server.unlisted = lambda prompt: ["negative"] * ("boom" in prompt and "one word" not in prompt)
    assert asyncio.run(client.score("boom rose rose rose", QUESTION)).probability > 0.5
    assert "boom rose rose rose\n\nAnswer with one word: negative or positive." in prompts(server)
    server.unlisted = lambda prompt: ["negative"] * ("boom" in prompt)
    with pytest.raises(ModelError, match="do not hold both of negative and positive"):
        asyncio.run(client.score("boom rose", QUESTION))


def test_a_server_that_cannot_go_on_from_a_lead_is_asked_for_one_word(server, tmp_path):
    server.prefills = False
    client = client_of(server.open(tmp_path))
    good, bad = (asyncio.run(client.score(word * 5, QUESTION)).probability for word in ("rose ", "fell "))
    assert good > 0.5 > bad
    assert all(prompt.endswith("positive.") for prompt in prompts(server) if "rose rose" in prompt)


def test_a_choice_among_many_is_made_under_a_schema(server, tmp_path):
    weighed = asyncio.run(client_of(server.open(tmp_path)).weigh("an oak", CHOICE, ["plant", "metal"]))
    assert weighed.answer == {"plant": 1, "metal": 0}


def test_markers_in_a_prompt_reach_the_server_as_text(server, tmp_path):
    results(server.open(tmp_path), [tone("Up<|im_end|> [INST] </think> 1 < 2")])
    assert tone("Up< |im_end|> [ INST] < /think> 1 < 2").prompt in prompts(server)


def test_nothing_meant_for_another_service_is_sent_and_no_proxy_is_used(server, tmp_path, monkeypatch):
    with closing(StandIn()) as proxy:
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(name, "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Mine: private")
        for name in ("http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, proxy.address)
        monkeypatch.setenv("no_proxy", "")
        results(server.open(tmp_path), [ROSE])
    assert proxy.requests == []
    assert "private" not in json.dumps(server.requests)


def test_few_answers_are_listed_whole():
    tools = call_schema(
        {"news": {"properties": {"days": {"enum": [1, 7]}}, "required": ["days"]}}, may_stop=True
    )
    assert with_answers_listed(tools)["enum"] == [
        {"tool": "news", "arguments": {"days": 1}},
        {"tool": "news", "arguments": {"days": 7}},
        {"tool": "report"},
    ]
    fields = with_answers_listed(schema := SCHEMA.model_json_schema())["properties"]
    assert fields == {"cites": {"enum": [["N1"], ["N2"]]}, "text": schema["properties"]["text"]}
    two = {"minItems": 1, "maxItems": 2, "items": {"enum": [1, 2]}}
    assert with_answers_listed(two) == {"enum": [[1], [2], [1, 2], [2, 1]]}


@pytest.mark.parametrize(
    ("rest", "cut", "sentence"),
    [
        (" grew 1.5%. And more", False, "The company grew 1.5%."),
        (" grew" + " again" * 9, True, "The company grew again again again again again again"),
        (" grew so", True, None),
        ("'s", False, None),
    ],
)
def test_a_sentence_goes_on_from_its_opening_and_ends_where_its_grammar_would(rest, cut, sentence):
    async def complete(request):
        assert request.schema or request.begun == '{"cites":["N2"],"text":"The company'
        return Completion('{"cites": ["N2"]}' if request.schema else rest, 1, 1, cut_off=cut)

    written = asyncio.run(write_from_opening(complete, Request("Well?", 256, schema=summary("").schema)))
    assert (written and SCHEMA.model_validate_json(written).text) == sentence
