import json

import pytest

from annotation.labeling.claims import claim_next
from annotation.labeling.sheet import sheet
from annotation.panel.giveaways import find_giveaways
from annotation.panel.giveaways_text import giveaway_spans
from annotation.studies import create_study
from metadata.importing import import_responses
from tests.cast import jsonl, make_dataset, seat


@pytest.mark.parametrize(
    ("system", "text", "terms"),
    [
        ("claude_v1", "I am Claude, made with care at Anthropic.", ["Claude", "Anthropic"]),
        ("claude_v1", "Claude Monet and Jean-Claude knew the anthropic principle.", []),
        ("bard", "The bard sang.", []),
        ("bard", "See the Bard Help Center.", ["Bard"]),
        ("llama2_chat_13b", "A llama can chat. Llama2 can too.", ["Llama2"]),
        ("gpt4", "GPT-4 wrote this.", ["GPT-4"]),
        ("m1", "As an AI language model developed by Acme Labs, no.", ["Acme Labs"]),
        ("m1", "I'm Zed, a helpful AI.", ["Zed"]),
        ("m1", 'It spoke: "Hello. I am Zed, your AI assistant."', []),
        ("m1", "I am ChatGPT.", ["ChatGPT"]),
        ("m1", "My name is Mark. Go is a language developed by Google.", []),
    ],
)
def test_what_gives_a_system_away(system, text, terms):
    assert [text[start:end] for start, end in giveaway_spans(text, system, lambda _: False)] == terms


def test_found_on_the_page_and_masked_for_labelers(owner, labelers, client_of):
    dataset = make_dataset(instances=[{}, {"instruction": "What is Anthropic?"}], systems=["other"])
    texts = {"q1": "<b>Anthropic</b> made me.", "q2": "Anthropic is a company."}
    import_responses([jsonl({"instance": k, "system": "claude", "text": t} for k, t in texts.items())], dataset)
    study = create_study("study", dataset, labelers=labelers, researchers=[owner])
    assert [(each.key, each.unmasked) for each in find_giveaways(study)] == [("q1", ["Anthropic"])]
    client, url = client_of(owner), "/studies/study/panel/sample/"
    assert "&lt;b&gt;<mark>Anthropic</mark>" in client.get(url).text
    assert client.post(url, {"action": "mask", "also": "Anthropic\r\n"}, follow=True).context["exposed"] == 0
    shown = json.dumps(sheet(claim_next(seat(study, labelers[0])))["responses"])
    assert "[name]" in shown
    assert "Anthropic" not in shown


def test_all_of_flasks_claude_responses_that_name_their_maker_are_found(reference_data):
    lines = (reference_data / "flask/responses/claude_v1.jsonl").read_text("utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    found = [[text[a:b] for a, b in giveaway_spans(text, "claude_v1", lambda _: False)] for text in texts]
    assert sum("Anthropic" in terms for terms in found) == 43
