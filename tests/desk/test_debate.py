"""What bull and bear bring, what the facilitator makes of it, and when the debate ends."""

import random

import pytest

from local_agents.desk.decision import Outcome
from local_agents.desk.roles import Role
from local_agents.desk.stages.search import allowed_claims
from local_agents.desk.statements import ClaimKind
from local_agents.evidence.facts import Fact
from tests.desk.scripted_desk import NEWS_ALONE, PROSE, by_words, last_round, news_view, run, steps_of

ONE_ON_THE_TABLE = NEWS_ALONE | {"analysts.evidence_tokens": 10}
JUDGING = {"reasoning.debate": "always"}
RUMOUR = (
    (1.9, "Quorvane Systems sales boom on rumoured army contract"),
    (2, "Quorvane Systems boom lifts shares"),
    (0, "Army says that no such contract exists"),
)


@pytest.fixture
def many(planted):
    return news_view(planted, *((0, f"Quorvane Systems wins lot{n}") for n in range(12)))


@pytest.mark.parametrize(
    ("settings", "rounds", "outcome"),
    [
        ({"debate.consensus": 0.65}, 1, Outcome.TRADE),
        ({"debate.consensus": 0.7}, 2, Outcome.TRADE),
        ({"debate.consensus": 0.75, "debate.rounds": 3}, 3, Outcome.NO_CONSENSUS),
        ({"debate.consensus": 0.75, "debate.on_deadlock": "vote"}, 2, Outcome.TRADE),
        ({"debate.consensus": 0.55, "debate.min_rounds": 0}, 0, Outcome.TRADE),
        ({"debate.consensus": 0.55, "debate.min_rounds": 2}, 2, Outcome.TRADE),
        ({"debate.consensus": 0.65, "debate.rounds": 0}, 0, Outcome.NO_CONSENSUS),
    ],
)
def test_the_debate_stops_at_consensus_or_when_its_rounds_are_spent(many, settings, rounds, outcome):
    # 0.62, then 0.62 + 0.3 * (0.82 - 0.62) = 0.68, then 0.62 + 0.3 * (0.92 - 0.62) = 0.71
    decision = run(
        many,
        ONE_ON_THE_TABLE | {"debate.judge_weight": 0.3} | settings,
        reading=0.62,
        lean=lambda prompt: 0.92 if prompt.count("wins lot") > 2 else 0.82,
    )
    assert (last_round(decision, Role.FACILITATOR), decision.outcome) == (rounds, outcome)
    assert decision.leans == pytest.approx([0.62, 0.68, 0.71, 0.71][: rounds + 1])


def test_a_round_is_the_rounds_before_it_plus_one(many):
    two, three = (
        run(many, ONE_ON_THE_TABLE | {"debate": {"rounds": rounds, "consensus": 1}}).steps
        for rounds in (2, 3)
    )
    assert three[: len(two)] == two and {step.round for step in three[len(two) :]} == {3}


def test_the_bear_finds_the_denial_that_the_vote_passed_over_and_a_judge_who_reasons_overturns_it(planted):
    def overturning(claims):
        return next((claim for claim in claims if "overturns" in claim), claims[0])

    script = {"reading": by_words(0.55, boom=0.9), "lean": by_words(0.9, exists=0.1), "claim": overturning}
    weak, capable = (
        run(news_view(planted, *RUMOUR), ONE_ON_THE_TABLE | each, **script) for each in ({}, JUDGING)
    )
    assert capable.leans[0] > 0.8 and capable.lean < 0.5 < weak.lean
    assert steps_of(capable, Role.BEAR)[0].output.text == "Sell, because N3 overturns N1."
    assert "Bear claims: N3 overturns N1." in steps_of(capable, Role.FACILITATOR)[0].prompt
    assert (capable.unheard[0], capable.unheard[-1] < 1) == (1, True)


def test_a_round_that_brings_nothing_new_is_the_last(planted):
    view = news_view(planted, (0, "Quorvane Systems sales boom"))
    decision = run(view, NEWS_ALONE | {"debate": {"rounds": 5, "min_rounds": 5}})
    assert (len(decision.leans), decision.outcome) == (2, Outcome.TRADE)
    assert decision.notes == ("Neither side had a new fact, so the debate ended.",)


def test_a_side_with_no_fact_stays_silent_and_a_slight_one_does_not_reach_the_facilitator(planted):
    stories = [(0, "Quorvane Systems sales boom"), (1, "A recipe for soup")]
    silent, slight = (
        run(news_view(planted, *stories), NEWS_ALONE, reading=by_words(0.9, soup=each)) for each in (0.6, 0.4)
    )
    assert (steps_of(silent, Role.BEAR), steps_of(slight, Role.BEAR)[0].output.cites) == ([], ("N2",))
    assert "soup" not in steps_of(slight, Role.FACILITATOR)[0].prompt


def test_a_debater_can_bring_a_story_from_before_the_window(planted):
    old = "Quorvane Systems patent lawsuit over batteries lost"
    view = news_view(planted, (0, "Quorvane Systems appeals patent lawsuit over batteries"), (20, old))
    decision = run(view, NEWS_ALONE, reading=by_words(0.7, lost=0.05))
    assert len(decision.evidence[Role.NEWS_ANALYST].facts) == 1
    assert steps_of(decision, Role.BEAR)[0].output.text == "Sell, because N2 supports my side."
    assert "N2 (2 weeks ago): Company patent lawsuit" in steps_of(decision, Role.FACILITATOR)[0].prompt


def test_the_facilitator_reads_checked_claims_and_no_debaters_prose(many):
    decision = run(many, ONE_ON_THE_TABLE | PROSE, words="aliens told me.", claim=lambda claims: claims[-1])
    assert "aliens" in steps_of(decision, Role.BULL)[0].output.text
    assert "aliens" not in steps_of(decision, Role.FACILITATOR)[0].prompt


def test_every_claim_on_offer_names_shown_facts_and_only_a_later_story_overturns():
    dice, kinds = random.Random(0), set()
    for _ in range(200):
        facts = {
            f"N{n}": Fact(
                id=f"N{n}",
                text=dice.choice(["Company wins", "Halvex wins"]),
                figures=dice.choice([{}, {"tellings": 1}]),
                strength=dice.uniform(-1, 1),
                weight=dice.random(),
                age_days=dice.randint(0, 3),
            )
            for n in range(6)
        }
        side, listed = dice.choice([1, -1]), list(facts.values())
        for claim in allowed_claims(side, listed[:3], listed[3:]):
            kinds.add(claim.kind)
            fact, target = facts[claim.fact], facts.get(claim.target)
            assert target is None or (target in listed[:3] and target.pull * side < 0)
            if claim.kind is ClaimKind.OVERTURNS:
                assert fact.is_quoted and target.is_quoted and fact.age_days < target.age_days
            if claim.kind is ClaimKind.OUTWEIGHS:
                assert fact.weight > target.weight
            if claim.kind is ClaimKind.ELSEWHERE:
                assert fact.is_quoted and "Halvex" in fact.text
    assert kinds == set(ClaimKind)
