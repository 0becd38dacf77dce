import pytest

from benchmarks.ask_marking import unsupported
from local_agents.ask.refusals import ABILITIES
from local_agents.ask.router import KINDS
from local_agents.errors import BadInputError
from local_agents.llm.client import Scored
from tests.ask.conftest import Reader, ask


def names(answer):
    return [each.call.name for each in answer.tools]


def test_a_true_move_is_tied_to_the_headlines_of_its_biggest_day(store):
    answer = ask(store, "Why did Apple drop this week?", Reader(move_and_news=1))
    assert (answer.route, answer.premise) == ("both", True)
    assert answer.text == (
        "AAPL fell 8.00%, from 100.00 USD at the close of 2024-01-26 to 92.00 on 2024-02-02. Its biggest "
        "daily fall, 11.76%, came on 2024-01-31. One headline around that day reads as bad news, which fits "
        'the fall: "Apple warns of weak sales" (2024-01-30). Timing alone does not prove a cause.'
    )


def test_a_false_premise_is_corrected_first_and_disagreeing_news_is_said_to(store):
    answer = ask(store, "Why did AMZN drop this week?", Reader(move_and_news=1))
    assert answer.premise is False
    assert answer.text.startswith("AMZN did not fall: it rose 10.00%")
    assert (
        'reads as bad news, and so does not explain the rise: "Amazon profit is weak" (2024-02-01)'
        in answer.text
    )


def test_a_wrong_size_is_corrected_and_not_repeated(store):
    answer = ask(store, "Why did Apple fall 37% this week?", Reader(move_and_news=1))
    assert answer.premise is False
    assert answer.text.startswith("AAPL did not fall by that amount: it fell 8.00%")
    assert "37" not in answer.text


def test_a_denied_move_that_happened_is_corrected(store):
    answer = ask(store, "Why didn't Amazon go up this week?", Reader(move_and_news=1))
    assert answer.premise is False
    assert answer.text.startswith("AMZN did rise: it rose 10.00%")


def test_a_tone_that_the_words_contradict_or_do_not_bear_out_is_not_reported(store):
    class Gloomy(Reader):
        async def score(self, prompt, question):
            return Scored(0.1, 0.0, 1)

    assert "Netflix sales strong" in (text := ask(store, "Netflix news", Gloomy(news=1)).text)
    assert "mixed or neutral" in text
    assert "mixed or neutral" in ask(store, "Apple news on Monday", Gloomy(news=1)).text  # the museum
    assert "mostly bad news" in ask(store, "Apple news on Tuesday", Gloomy(news=1)).text


def test_a_ranking_starts_from_the_end_that_was_asked_for(store):
    answer = ask(store, "Which returned less this week, Amazon or Apple?", Reader(performance=1))
    assert answer.text.startswith("AAPL has the lower return: -8.00%, against 10.00% for AMZN.")


def test_one_day_has_no_best_and_worst_day(store):
    assert "best day" not in ask(store, "Apple on Monday", Reader(performance=1)).text


def test_a_claim_about_two_companies_is_checked_for_both(store):
    answer = ask(store, "Why did Apple and Amazon fall this week?", Reader(move_and_news=1))
    assert answer.premise is False
    assert answer.text.startswith("AMZN did not fall") and "AAPL fell 8.00%" in answer.text


def test_a_claim_about_revenue_is_checked_against_the_statements(store):
    answer = ask(store, "Why did Apple's revenue fall last quarter?", Reader(move_and_news=1))
    assert names(answer)[0] == "financial_growth"
    assert answer.text.startswith("AAPL's revenue did not fall: it rose 50.00%, to 150.00 million")


def test_a_question_about_a_figure_has_its_premise_checked_too(store):
    answer = ask(store, "How much did Amazon lose this week?", Reader(performance=1))
    assert (answer.route, answer.premise, names(answer)) == ("quant", False, ["period_statistics"])
    assert ask(store, "How much did Amazon gain this week?", Reader(performance=1)).premise is None
    assert ask(store, "Amazon gained this week, right?", Reader(performance=1)).premise is True


def test_nothing_after_the_instant_is_used(store):
    assert "after the close" not in ask(store, "Apple news", Reader(news=1), as_of="2024-02-02").text
    assert "after the close" in ask(store, "Apple news", Reader(news=1), as_of="2024-02-02T16:01").text
    early = ask(store, "Why did Apple drop this week?", Reader(move_and_news=1), as_of="2024-01-30")
    assert early.text.startswith("AAPL did not fall: it rose 2.00%") and "weak" not in early.text


def test_the_news_agent_looks_further_back_for_a_topic_and_needs_no_prices(store):
    answer = ask(store, "Any lawsuits against Netflix?", Reader(news=1))
    assert [bool(each.result.headlines) for each in answer.tools] == [False, True]
    assert '"Netflix faces a lawsuit" (2023-06-01)' in answer.text


def test_a_topic_that_is_not_found_is_said_to_be(store):
    text = ask(store, "Any Netflix layoffs this week?", Reader(news=1)).text
    assert text.startswith(
        'There is no stored headline on NFLX from 2024-01-29 to 2024-02-01 matching "layoffs"'
    )
    assert "Netflix sales strong" not in text


def test_several_companies_are_compared_on_the_chosen_measure(store):
    answer = ask(store, "Apple or Amazon this week?", Reader(performance=1))
    assert answer.tools[0].call.arguments["measure"] == "performance"
    assert answer.text.startswith("AMZN has the higher return: 10.00%, against -8.00% for AAPL.")


def test_a_part_that_cannot_be_answered_does_not_cost_the_other(store):
    answer = ask(store, "What's Apple's RSI, and what is its P/E?")
    assert answer.text.startswith("AAPL has a P/E of 19.17")  # 92 / 4.80
    assert answer.unanswered == ["What's Apple's RSI"] and ABILITIES in answer.text


@pytest.mark.parametrize(
    "question",
    [
        "What's Apple's forward P/E?",
        "What was Apple's iPhone revenue last quarter?",
        "How did Apple do this week, adjusted for inflation?",
        "How did Apple do during the pandemic?",
        "I remember the crash. How did Apple do then?",
        "What's Apple's information ratio versus Amazon?",
        "What if Apple drops 20%?",
        "Who is Apple's CEO?",
        "How much did Apple fall in the crash?",
        "What percent of Apple do insiders own?",
    ],
)
def test_a_refusal_gives_no_nearby_figure_and_says_what_can_be_asked(store, question):
    answer = ask(store, question, Reader(performance=1))
    assert (answer.route, answer.tools) == (None, [])
    assert answer.text.startswith("`ask` cannot answer") and ABILITIES in answer.text


def test_a_missing_figure_is_followed_by_no_other(store):
    assert (
        ask(store, "Apple's dividend yield").text == "AAPL has no stored dividend in the year to 2024-02-02."
    )


def test_the_grammar_offers_the_calls_not_yet_made(store):
    reader = Reader()
    answer = ask(store, "Apple's and Amazon's insider trades", reader)
    assert [len(schema["anyOf"]) for schema in reader.schemas] == [2, 1]
    assert [each.call.arguments["ticker"] for each in answer.tools] == ["AMZN", "AAPL"]


def test_each_day_gets_its_own_price(store):
    answer = ask(store, "Apple on Monday and on Tuesday", Reader(price=1))
    assert [each.result.close for each in answer.tools] == [101, 102]


@pytest.mark.parametrize("kind", KINDS)
def test_no_reading_by_a_model_changes_a_figure_that_is_named(store, kind):
    assert names(ask(store, "What's the latest news on Apple's P/E?", Reader(**{kind: 1}))) == [
        "valuation_ratios"
    ]
    assert names(ask(store, "What's Apple's Sortino ratio?", Reader(**{kind: 1}))) == []


def test_the_models_say_whether_an_unknown_deed_is_news(store):
    assert '"Apple opens a museum"' in ask(store, "Did Apple get a museum?", Reader(news=1)).text
    assert ask(store, "Did Apple get a museum?", Reader(off_topic=1)).route is None


def test_the_deep_model_is_asked_only_in_doubt(store):
    deep = Reader("deep", performance=1)
    assert names(ask(store, "Apple?", Reader(price=0.8, performance=0.2), deep)) == ["price_on_day"]
    assert names(ask(store, "Apple?", Reader(price=0.55, performance=0.45), deep)) == ["period_statistics"]


@pytest.mark.parametrize(
    ("question", "kind", "as_of", "says"),
    [
        (
            "Zentrovia price",
            "price",
            None,
            "No stored company is called Zentrovia. The store holds AAPL, AMZN and NFLX",
        ),
        ("Why did Zentrovia fall after Apple's results?", "move_and_news", None, 'fits "Zentrovia"'),
        ("Amazn price", "price", None, "Did you mean AMZN?"),
        ("Why did Nvidia drop?", "move_and_news", None, "`local-agents data fetch NVDA`"),
        ("Apple or Zentrovia?", "price", None, 'fits "Zentrovia"'),
        ("Did Apple beat the S&P 500?", "performance", None, "`local-agents data fetch SPY`"),
        ("Did Apple beat the Nikkei?", "performance", None, 'fits "Nikkei"'),
        ("Apple price", "price", "2024-06-03", "the latest before it is from 2024-02-02, which is stale"),
        ("Why did Apple drop?", "move_and_news", "2024-06-03", "cannot be checked"),
        ("Apple price tomorrow", "price", None, "Nothing is known about 2024-02-03"),
        ("Apple price", "price", "2020-01-02", "no price for 2020-01-02"),
        ("Netflix price", "price", None, "No prices for NFLX"),
        ("Amazon P/E", "valuation", None, "No financial statement had been filed"),
        ("Apple sales", "growth", "2025-06-02", "statements are stale"),
        ("Apple news", "news", "2024-06-03", "No headline on AAPL is stored after 2024-02-02"),
        ("Apple news this week", "news", "2024-06-03", "The latest is from 2024-02-02"),
        ("Apple's 2026 revenue", "growth", None, "Nothing is known about 2026-01-01"),
        ("Apple's revenue this year", "growth", None, "had not reported on the whole of that period"),
        ("Apple's return in the past year", "performance", None, "begin only on 2024-01-26"),
        ("How do I bake a pie?", "off_topic", None, "not a question about"),
        ("Should I buy Apple?", "advice", None, "gives no advice"),
    ],
)
def test_what_cannot_be_answered_gets_a_plain_statement(store, question, kind, as_of, says):
    answer = ask(store, question, Reader(**{kind: 1}), as_of=as_of)
    assert says in answer.text
    assert answer.premise is None


@pytest.mark.parametrize("kind", KINDS)
def test_however_a_question_is_read_every_figure_comes_from_a_tool(store, kind):
    answer = ask(store, "Apple rose 73% to $418 today, why? Margin, market cap, volume", Reader(**{kind: 1}))
    assert answer.premise is False and not answer.unanswered and not unsupported(answer)


@pytest.mark.parametrize(
    ("question", "as_of", "says"),
    [(" \n", None, "empty"), ("a" * 301, None, "longer than"), ("Apple", "soon", "not a date")],
)
def test_bad_input_is_refused(store, question, as_of, says):
    with pytest.raises(BadInputError, match=says):
        ask(store, question, Reader(), as_of=as_of)
