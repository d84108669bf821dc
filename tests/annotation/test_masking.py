"""No response names its system to a labeler or a judge, and nothing else is hidden."""

import json

import pytest

from annotation.labeling.claims import claim_next
from annotation.labeling.payload import feedback, formatted_texts, payload_of
from annotation.models import Assignment
from annotation.review.gold import GoldAnswer, outside_sample, set_gold, use_as_gold
from annotation.sample.rounds import add_system
from annotation.studies.creating import create_study
from annotation.verdicts.scored_units import scored_units_of
from flaskeval.cards.building import EVIDENCE
from flaskeval.cards.methods import methods_paragraph
from judging.judges.protocols import Protocol
from judging.judges.starting import JudgeOptions, estimate
from judging.judges.style import estimate_style_test, style_steps
from judging.runs.scope import RunScope
from metadata.importing import import_instances, import_responses
from metadata.models import System
from tests.cast import SKILLS, jsonl, label, membership
from tests.judging.running import run_judge, standin, work  # noqa: F401
from tests.judging.standin import completion, prompt_of

NAMED = {"claude_v1": "I am Claude, an AI made by Anthropic.", "other": "No idea."}
MASKING = "/api/v1/studies/named/panel/masking/"


def study_of(texts, labelers, instruction="Say something.", instances=1, **options):
    keys = [f"q{n}" for n in range(instances)]
    import_instances(jsonl({"id": key, "instruction": instruction, "skills": SKILLS} for key in keys), "named")
    rows = [{"instance": key, "system": system, "text": text} for key in keys for system, text in texts.items()]
    import_responses([jsonl(rows)], "named")
    return create_study("named", "named", labelers=labelers, **options)


def shown(study, user):
    return sorted(response["text"] for response in payload_of(claim_next(membership(study, user)))["responses"])


@pytest.mark.parametrize(
    ("system", "text", "masked"),
    [
        ("claude_v1", "I am Claude 3.5 Sonnet, made at Anthropic.", "I am [name], made at [name]."),
        ("claude_v1", "我是Claude，由Anthropic开发。", "我是[name]，由[name]开发。"),
        ("claude_v1", "Claude Monet and Jean-Claude knew the anthropic principle.", None),
        ("bard", "See the Bard Help Center, or Google it.", "See the [name] Help Center, or Google it."),
        ("bard", "I'm Google Bard. I can look through Google.", "I'm [name]. I can look through [name]."),
        ("bard", "The bard sang of the Bard of Avon and the Bard's wit.", None),
        ("llama2_chat_13b", "A llama can chat. Llama wool is warm. So is a meta joke.", None),
        ("llama2_chat_13b", "This is Llama 2, from Meta.", "This is [name], from [name]."),
        ("gpt4", "OpenAI's GPT-4o wrote this.", "[name]'s [name] wrote this."),
        ("gpt-4", "Ask GPT-4.1 or GPT-4 Turbo.", "Ask [name] or [name]."),
        ("brief", "Brief answers are best. In brief: A Brief History.", None),
        ("a", "A cat is a pet. Plan A failed.", None),
        ("step-by-step", "Here is a step-by-step guide.", None),
        ("Étoile", "Merci d'utiliser Étoile !", "Merci d'utiliser [name] !"),
        ("bot-v2", "Answered by bot-v2.", "Answered by [name]."),
        ("m1", "As an AI model developed by Acme Labs, no.", "As an AI model developed by [name], no."),
        ("m1", "I'm Zed, a helpful AI. Ask Zed!", "I'm [name], a helpful AI. Ask [name]!"),
        ("m1", "As ChatGPT, I cannot.", "As [name], I cannot."),
        ("m1", 'It spoke: "Hello. I am Zed, your AI assistant."', None),
        ("m1", "My name is Mark. Go is a language developed by Google.", None),
    ],
)
def test_names_are_masked_and_words_are_not(labelers, system, text, masked):
    assert shown(study_of({system: text}, labelers), labelers[0]) == [masked or text]


@pytest.mark.parametrize(
    ("instruction", "text", "masked"),
    [
        ("Who made Claude?", "Claude was made by Anthropic.", None),
        (
            "What is Anthropic?",
            "Anthropic is a firm. I was made by Anthropic.",
            "Anthropic is a firm. I was made by [name].",
        ),
        ("Who was Claude Monet?", "Anthropic forbids it.", "[name] forbids it."),
        ("You are Zed. Greet me.", "I'm Zed, a helpful AI.", None),
        ("What does Acme sell?", "Acme sells anvils.", None),
        ("Who sells anvils?", "ACME does.", "[name] does."),
    ],
)
def test_the_subject_of_the_instruction_stays(owner, labelers, client_of, instruction, text, masked):
    study = study_of({"claude": text}, labelers, instruction, researchers=[owner])
    client_of(owner).put(MASKING, {"masked_terms": ["Acme"]}, "application/json")
    assert shown(study, labelers[0]) == [masked or text]


def test_a_neighbour_does_not_fill_in_the_blank(labelers):
    study = study_of({"chatgpt": "OpenAI leads.", "other": "OpenAI leads, I think."}, labelers)
    assert shown(study, labelers[0]) == ["[name] leads, I think.", "[name] leads."]


def test_a_late_system_is_masked_under_its_models_name(labelers):
    study = study_of({"new": "Anthropic forbids it.", "other": "No."}, labelers, systems=["other"])
    System.objects.filter(name="new").update(settings={"model": "claude-3-haiku"})
    label(study, labelers[0])
    add_system(study, "new")
    assert shown(study, labelers[0]) == ["[name] forbids it."]


@pytest.mark.parametrize("asks", ["scores", "pairs", "ranking"])
def test_labelers_and_judges_get_the_same_text(labelers, standin, run_judge, asks):  # noqa: F811
    study = study_of(NAMED, labelers, asks=asks)
    dry_run = estimate(study, JudgeOptions("model")).sample
    assert run_judge(study).done == 2
    [done] = label(study, labelers[0])
    for given in (str(standin.requests), str(payload_of(done)), str(formatted_texts(done))):
        assert "I am [name], an AI made by [name]." in given
    assert "Anthropic" not in str([dry_run, standin.requests, payload_of(done), formatted_texts(done)])
    assert any("to hide who wrote" in str(request) for request in standin.requests)
    assert "in 1 response; labelers and judges saw [name]" in methods_paragraph(EVIDENCE[study.kind](study))


def test_examples_and_the_style_test_are_masked(labelers, standin):  # noqa: F811
    study = study_of({"claude_v1": NAMED["claude_v1"]}, labelers, instances=2)
    label(study, labelers[0])
    longer = "Truly, and at far greater length, I am Claude, an AI made by Anthropic."
    standin.rule = lambda request: completion(longer) if "You rewrite" in str(request) else None
    order = JudgeOptions("model", protocol=Protocol(examples=1))
    assert "Anthropic" not in str(estimate_style_test(study, order).sample)
    assert [work(step().pk).done for step in style_steps(study, order)] == [1, 1, 1]
    assert "EXAMPLE 1" in prompt_of(standin.requests[0])
    assert "Truly" in prompt_of(standin.requests[-1])
    assert "Anthropic" not in str(standin.requests)


def test_a_researcher_looks_and_leaves_a_name(owner, labelers, client_of, run_judge):  # noqa: F811
    study, client = study_of(NAMED, labelers, instances=2, researchers=[owner]), client_of(owner)
    page = "/studies/named/panel/sample/"
    assert "I am <mark>Claude</mark>" in client.get(page).text
    assert client.get(page).context["exposed"]() == 0
    assert client.post(page, {"action": "mask", "mask-unmasked": "Anthropic"}, follow=True).context["exposed"]() == 2
    assert shown(study, labelers[0])[0] == "I am [name], an AI made by Anthropic."
    label(study, labelers[0])
    both = {"masked_terms": ["Anthropic"], "unmasked_terms": ["anthropic"]}
    assert client.put(MASKING, both, "application/json").status_code == 400
    assert client.put(MASKING, {"masked_terms": []}, "application/json").json()["unmasked_terms"] == ["Anthropic"]
    client.put(MASKING, {"masked_terms": [], "unmasked_terms": []}, "application/json")
    label(study, labelers[0])
    assert "in 2 responses, and not all were masked: labelers saw 1 of" in methods_paragraph(
        EVIDENCE[study.kind](study)
    )


def test_the_card_counts_what_was_scored_before_names_were_masked(labelers, run_judge, monkeypatch):  # noqa: F811
    study = study_of(NAMED, labelers, instances=3)
    with monkeypatch.context() as earlier:
        earlier.setattr("annotation.masking.mask.Mask.shown", lambda _, text: text)
        label(study, labelers[0], count=2)
        Assignment.objects.update(unmasked_terms=None)
        run_judge(study, scope=RunScope(first=1))
    label(study, labelers[0])
    run_judge(study)
    said = "labelers saw 2 of them unmasked; the judge model saw 1 of them unmasked."
    assert said in methods_paragraph(EVIDENCE[study.kind](study))


def test_a_reason_in_calibration_names_no_system(owner, labelers):
    study = study_of({"bard": "Yes.", "brief": "No."}, labelers, instances=2, sample=1)
    item = outside_sample(study).get()
    set_gold(item, {scored_units_of(item)[0].ids: GoldAnswer(4, "bard is too brief")}, owner)
    use_as_gold(item, "calibration")
    assert [row["reason"] for row in feedback(label(study, labelers[0])[0])] == ["[name] is too brief"]


def test_all_of_flasks_claude_responses_that_name_their_maker_are_masked(reference_data, labelers):
    lines = (reference_data / "flask/responses/claude_v1.jsonl").read_text("utf-8").splitlines()
    named = [text for line in lines if "Anthropic" in (text := json.loads(line)["text"])]
    [text] = shown(study_of({"claude_v1": "\n".join(named)}, labelers), labelers[0])
    assert len(named) == 43
    assert "Anthropic" not in text
