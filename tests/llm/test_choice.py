import asyncio
import math
from dataclasses import replace

import numpy as np
import pytest

from local_agents.errors import BadInputError
from local_agents.llm.model import Reply, Usage
from local_agents.llm.questions import Choice
from tests.scripted import client_of, info_of

WORDS = ("cat", "oak", "tin", "thing")
ANCHORS = (("cat", "animal"), ("cat cat", "animal"), ("oak", "plant"), ("oak oak", "plant"), ("tin", "metal"))
CHOICE = Choice("kingdom", "Sort it.", "{text} is a", WORDS, ANCHORS)


class Biased:
    """Always says "thing", while the other words follow the text a little."""

    info = info_of("biased")
    least = 0.0

    async def run(self, calls):
        for index, call in enumerate(calls):
            odds = [0.1 * call.lead.count(word) - 5 * (word != "thing") for word in call.labels]
            total = math.log(sum(map(math.exp, odds)))
            yield index, Reply(1, log_probabilities=tuple(each - total + self.least for each in odds))


def weigh(client, text, choice=CHOICE):
    return asyncio.run(client.weigh(text, choice)).answer


@pytest.mark.parametrize(("text", "label"), [("my cat", "animal"), ("an oak", "plant"), ("a tin", "metal")])
def test_a_model_that_always_says_one_word_still_chooses(text, label):
    scores = weigh(client_of(Biased()), text)
    assert max(scores, key=scores.get) == label
    assert sum(scores.values()) == pytest.approx(1)


def test_stored_scores_serve_only_the_same_model_and_anchors(tmp_path):
    choice, first = replace(CHOICE, stored=tmp_path / "scores.npz"), client_of(Biased())
    np.savez(choice.stored, **{first.key_of(choice): asyncio.run(first.score_anchors(choice))})
    other = Biased()
    other.info = replace(other.info, fingerprint="other")
    changed = replace(choice, anchors=ANCHORS[1:])
    for model, asked, calls in ((Biased(), choice, 1), (other, choice, 6), (Biased(), changed, 5)):
        usage = Usage()
        assert weigh(client_of(model, usage), "my cat", asked)["animal"] > 0.4
        assert usage.calls == calls


def test_a_model_that_ignores_the_words_is_refused():
    model = Biased()
    model.least = -20
    with pytest.raises(BadInputError, match="cannot answer the kingdom question"):
        weigh(client_of(model), "my cat")
