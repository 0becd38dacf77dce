import os

from local_agents.tracking.connection import Connection
from local_agents.tracking.sentences import Sentences, unfolded
from local_agents.tracking.store import Experiment
from local_agents.tracking.traces import Span, write_traces
from tests.scripted import Broken
from tests.tracking.test_mlflow import traces_of

TRADE = "decide SIM-A --as-of 2024-06-07 --set debate.consensus=0.5 --set debate.rounds=1"
TRADE += " --set review.consensus=0"
STAGES = ["Evidence", "Analysts", "Debate, round 1", "Proposal", "Review, round 1", "Sign-off", "Order"]


def test_a_decision_reads_from_its_evidence_to_its_order_and_keeps_every_call(cli, home):
    decided = cli(f"{TRADE} --json").json
    (decision,), (trace,) = (
        decided["decisions"],
        traces_of(Connection(home / "mlruns").client, decided["run_id"]),
    )
    spans = sorted(trace.data.spans, key=lambda span: span.start_time_ns)
    (root,) = (span for span in spans if span.parent_id is None)
    assert [span.name for span in spans if span.parent_id == root.span_id] == STAGES
    told = root.inputs | root.outputs
    assert [title for title in told if "(part" not in title] == STAGES
    assert decision["drivers"][0]["text"] in told["Evidence"]
    assert f"Together they lean up ({decision['leans'][0]:.2f})." in told["Analysts"]
    assert told["Debate, round 1"].startswith("The bull says: ")
    for text in (told["Order"], trace.info.response_preview):
        assert text.startswith("Go long with ") and f"stop at {decision['order']['stop']:.6g}," in text

    asked = (span for span in spans if span.span_type == "LLM")
    calls = [
        (span.name.lower().replace(" ", "_"), prompt) for span in asked for prompt in span.inputs["prompts"]
    ]
    assert sorted(calls) == sorted((step["role"], step["prompt"]) for step in decision["steps"])
    assert trace.info.tags["outcome"] == decision["outcome"]
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_a_failed_decision_says_so(cli, home, use_model):
    use_model(Broken)
    cli(TRADE)
    experiment = Experiment(home / "mlruns", "decisions")
    (trace,) = experiment.connection.client.search_traces(locations=[experiment.id])
    assert trace.info.state == "ERROR"
    assert trace.info.response_preview.startswith("No order: the decision failed. ")


def test_words_that_the_ui_would_read_as_markdown_are_stored_where_it_shows_them_as_text(home):
    headline, experiment = "Up ![x](http://127.0.0.1/x.png)", Experiment(home / "mlruns", "questions")
    (trace_id,) = write_traces(
        experiment, [Span("read", inputs={"N1": headline, "N2": "Up 5%."}, outputs=headline)]
    )
    (span,) = experiment.connection.client.get_trace(trace_id, display=False).data.spans
    assert (span.inputs, span.outputs) == ({"N1": [headline], "N2": "Up 5%."}, [headline])


def test_sentences_are_escaped_and_no_address_in_them_is_whole():
    said = Sentences(["Up ![x](a.png)\n# <b>\u202e", "http://a WWW.b c@d &lt;"])
    assert said.markdown == "Up !\\[x\\](a.png) \\# \\<b\\>  \nhttp\u2060://a WWW\u2060.b c\u2060@d \\&lt;"


def test_sentences_go_on_in_another_field_before_the_ui_would_fold_them():
    fields = unfolded("Debate", ["a" * 200, "b" * 197, "c"])
    assert {title: len(each.markdown) for title, each in fields.items()} == {
        "Debate": 400,
        "Debate (part 2)": 1,
    }
