import asyncio
import math

import pytest
from pydantic import BaseModel

from local_agents.errors import BadInputError
from local_agents.llm.model import ModelError, Reply, Usage
from local_agents.llm.questions import Question
from tests.scripted import Broken, WordCounter, client_of

QUESTION = Question("tone", "It is", ("negative", "positive"), (("fell fell", 0.2), ("rose rose", 0.8)))


class Answer(BaseModel):
    count: int


def answering(reply):
    model = WordCounter()
    model.answer = lambda call: reply
    return client_of(model)


def test_calls_awaited_together_share_a_batch_and_one_calibration():
    model, usage = WordCounter(), Usage()
    client = client_of(model, usage)

    async def many():
        return await asyncio.gather(*(client.score(f"rose {n}", QUESTION) for n in range(40)))

    assert all(scored.probability > 0.5 for scored in asyncio.run(many()))
    assert [len(batch) for batch in model.batches] == [2, 40]
    assert (usage.calls, usage.computed_calls, usage.nominal_tokens) == (42, 42, 84)


@pytest.mark.parametrize("text", ['{"count": 1', '{"count": "many"}', ""])
def test_an_invalid_answer_is_a_failure(text):
    with pytest.raises(ModelError, match="not a valid Answer"):
        asyncio.run(answering(Reply(1, text=text)).generate("Count.", Answer))


def test_a_model_that_avoids_the_labels_fails_its_check():
    with pytest.raises(BadInputError, match="cannot answer the tone question"):
        asyncio.run(answering(Reply(1, log_probabilities=(-12, -11))).score("rose", QUESTION))


def test_a_label_is_read_past_the_bold_that_a_model_puts_before_it():
    class Bold(WordCounter):
        def answer(self, call):
            return super().answer(call) if call.lead == "It is **" else Reply(1, log_probabilities=(-20, -20))

    assert asyncio.run(client_of(Bold()).score("rose rose", QUESTION)).probability == pytest.approx(0.8)


def test_a_score_after_a_thought_is_calibrated_on_anchors_that_were_thought_over():
    model = WordCounter()
    assert asyncio.run(client_of(model).score("rose", QUESTION, think=50)).thought == "Well."
    assert [[call.think for call in batch] for batch in model.batches] == [[50, 50], [50]]


def test_scores_that_are_not_numbers_are_a_failure():
    with pytest.raises(ModelError, match="not finite"):
        asyncio.run(answering(Reply(1, log_probabilities=(math.nan, -1))).score("rose", QUESTION))


def test_a_model_that_recovers_is_calibrated_afresh():
    model = Broken()
    client = client_of(model)
    with pytest.raises(ModelError, match="fell off the bus"):
        asyncio.run(client.score("rose rose", QUESTION))
    model.run = WordCounter().run
    assert asyncio.run(client.score("rose rose", QUESTION)).probability == pytest.approx(0.8)
