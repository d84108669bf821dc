"""Errors, finishes and usage as providers send them, through the real client, live and in batches."""

import json
import random
import threading

import pytest

from annotation.models import Score
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from judging.datasets.generating import GenerationOptions, start_generation
from judging.judges.starting import JudgeOptions, start_judge
from judging.llm.client import Client
from judging.llm.endpoints import configured_endpoint
from judging.llm.errors import classify_error
from judging.llm.exchange import Prompt, Reply
from judging.models import Call, Transcript
from judging.runs.control import resume_run
from metadata.lib.errors import Refused
from metadata.models import Response
from tests import cast
from tests.judging.llm.test_endpoints import FIRST, asked_about_first, only_first
from tests.judging.running import KEY, work, work_in_batches
from tests.judging.runs.test_batches import sizes
from tests.judging.standin import Answer, StandIn, completion, error, like_gpt4, response_in, verdict

SENT = {"temperature": 0, "max_tokens": 2048, "store": False, "response_format": "json_schema"}
CONTEXT = "This model's maximum context length is 4096 tokens"
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def gemini(status, message, *quotas, delay="7s"):
    details = [{"violations": [{"quotaId": quota} for quota in quotas]}, {"retryDelay": delay}]
    kind = "RESOURCE_EXHAUSTED" if status == 429 else "INVALID_ARGUMENT"
    return Answer([{"error": {"code": status, "message": message, "status": kind, "details": details}}], status)


def routed(upstream):
    metadata = {"raw": json.dumps(upstream.body), "provider_name": "Upstream"}
    return error(upstream.status, "Provider returned error", code=upstream.status, metadata=metadata)


def with_usage(**usage):
    return lambda request: Answer(verdict(request).body | {"usage": usage})


PER_MINUTE = "GenerateRequestsPerMinutePerProjectPerModel"
MODERATED = error(403, "Refused.", code=403, metadata={"reasons": ["x"], "flagged_input": "my credit balance"})
CACHE_FULL = error(500, "Context size has been exceeded.", code=500, type="server_error")

# What is sent, and the remedy, outcome or figure that must come of it.
ERRORS = [
    (gemini(429, f"{QUOTA}\n* Quota exceeded for metric: a/b, limit: 0, model: m", PER_MINUTE), "pause: Add credit"),
    (gemini(429, QUOTA, PER_MINUTE, "GenerateRequestsPerDayPerProjectPerModel"), "pause: tomorrow"),
    (gemini(429, QUOTA, PER_MINUTE), "wait 7"),
    (gemini(429, f"{QUOTA} Please retry in 2.5s."), "wait 2.5"),
    (error(402, "No.", {"Retry-After": 3}, metadata={"limit_source": "openrouter_in_flight_budget"}), "wait 3"),
    (error(402, "This request requires more credits, or fewer max_tokens."), "pause: Add credit"),
    (error(400, "Your credit balance is too low."), "pause: Add credit"),
    (error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "pause: Add credit"),
    (error(429, QUOTA, type="insufficient_quota"), "pause: Add credit"),
    (MODERATED, "filtered"),
    (error(400, "Output blocked by content filtering policy"), "filtered"),
    (error(400, "Content Exists Risk"), "filtered"),
    (error(400, "InternalError.Algo.DataInspectionFailed: no."), "filtered"),
    (routed(error(400, code="content_filter")), "filtered"),
    (error(503, "The content_filter service is down."), "retry"),
    (error(401), "pause: OPENAI_API_KEY"),
    (gemini(400, "API key not valid."), "pause: OPENAI_API_KEY"),
    (error(403), "pause: OPENAI_API_KEY"),
    (CACHE_FULL, "fewer"),
    (error(400, "max_tokens is too large: 2048. This model supports at most 900 completion tokens."), "lower 900"),
    (error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 900]"), "lower 900"),
    (error(400, "`max_tokens`: integer above maximum value, expected a value <= 900"), "lower 900"),
    (error(400, "max_tokens: 2048 > 900, which is the maximum allowed number of output tokens"), "lower 900"),
    (error(400, "`max_tokens` must be less than or equal to `900`"), "lower 900"),
    (error(400, f"'max_tokens' is too large: 2048. {CONTEXT} and your request has 3000 input tokens"), "shorter 1096"),
    (
        error(400, f"{CONTEXT}. You requested 5048 tokens (3000 in the messages, 2048 in the completion)"),
        "shorter 1096",
    ),
    (error(200, f"{CONTEXT}. About 5048 (3000 of text input, 2048 in the output).", code=400), "shorter 1096"),
    (error(400, f"{CONTEXT}. You requested 2048 output tokens and your prompt contains at least 2049"), "shorter 1024"),
    (error(400, code="token_limit_exceeded"), "too long"),
    (Answer("<html>Too large</html>", 413), "too long"),
    (error(429, "Request too large for m on tokens per min"), "too long"),
    (error(429, "Try again in 4s, or use a smaller context window."), "wait 4"),
    (error(200, "Rate limited upstream.", code=429), "wait"),
    (gemini(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."), "too long"),
    (error(400, f"{CONTEXT}. However, your messages resulted in 9000 tokens."), "too long"),
    (error(400, "prompt is too long: 9000 tokens > 4096 maximum"), "too long"),
    (error(400, "This exceeds the context window."), "too long"),
    (error(404), "pause: model's name"),
    (error(400, code="model_decommissioned"), "pause: model's name"),
    (Answer("", 308, {"Location": "/v1/chat/completions"}), "pause: redirects"),
    (error(529, "Overloaded"), "wait"),
    (error(500, json.dumps({"error": {"type": "overloaded_error"}})), "wait"),
    (error(408), "retry"),
    (error(200, code=502), "retry"),
    (routed(like_gpt4(SENT)), "adapt response_format"),
    (gemini(400, 'Invalid JSON payload received. Unknown name "store": Cannot find field.'), "adapt store"),
    (
        Answer({"detail": [{"loc": ["body", "messages"], "msg": "Bad.", "input": "A store's temperature"}]}, 422),
        "rejected",
    ),
    (error(400, "Failed to generate JSON.", failed_generation="The model was not found in context window"), "rejected"),
]
FINISHES = {
    "answered": ["stop", "eos_token", "end_turn", "STOP", None],
    "cut off": ["length", "model_length", "MAX_TOKENS"],
    "filtered": ["content_filter", "content_filter: RECITATION", "SAFETY", "refusal"],
    "retry": ["error", "insufficient_system_resource"],
    "no answer": ["time_limit", "tool_calls", "stopped_early", "原因", 7],
}


@pytest.fixture(scope="module")
def ask():
    with StandIn() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.url)
        client = Client(configured_endpoint(), "model")

        def answered_with(answer):
            server.script = [answer]
            return client.ask(Prompt([{"role": "user", "content": "Hi"}]), SENT)

        yield answered_with
        client.close()


def in_words(answer):
    if isinstance(answer, Reply) or answer.remedy.name == "NONE":
        return answer.outcome
    remedy = answer.remedy.name.lower().partition("_")[0]
    if remedy in ("lower", "shorter"):
        return f"{remedy} {answer.most_tokens}"
    return f"{remedy} {answer.parameter or f'{answer.retry_after or 0:g}'}".removesuffix(" 0")


@pytest.mark.parametrize(("answer", "right"), ERRORS, ids=[right for _, right in ERRORS])
def test_an_error_gets_its_remedy(ask, answer, right):
    remedy, _, advice = right.partition(": ")
    fault = ask(answer)
    assert (in_words(fault), advice in fault.detail) == (remedy, True)


@pytest.mark.parametrize(("reason", "right"), [(each, right) for right, some in FINISHES.items() for each in some])
def test_a_finish_gets_its_outcome(ask, reason, right):
    assert in_words(ask(completion("Some text", reason))) == right


def test_every_row_of_the_table_decides_a_sample(ask, monkeypatch):
    from judging.llm import completions, errors

    samples = {
        (errors, "ERRORS"): [answer for answer, _ in ERRORS],
        (completions, "FINISHES"): [completion("Text", each) for some in FINISHES.values() for each in some],
    }
    for (module, name), answers in samples.items():
        table, tried = getattr(module, name), []

        class Watched:
            def __iter__(self, table=table, tried=tried):
                for row in (*table, None):
                    tried[-1] = row
                    yield from [row] if row else []

        monkeypatch.setattr(module, name, Watched())
        for answer in answers:
            tried.append(None)
            ask(answer)
        assert [row for row in table if row not in tried] == []


def test_no_body_breaks_the_sorting(standin):
    chance, endpoint = random.Random(0), configured_endpoint()
    leaves = [None, 429, "4" * 5000, "[" * 5000, "{said}", "\0\ud83d", KEY, "retry in 1e9s", "nan", float("inf"), True]

    def made(depth):
        some = [made(depth - 1) for _ in range(chance.randrange(3))] if depth else []
        keyed = {chance.choice(["error", "message", "code", "retryDelay", "input", "param"]): each for each in some}
        return chance.choice([chance.choice(leaves), some, keyed, json.dumps(keyed)])

    for _ in range(300):
        fault = classify_error(chance.choice([0, 200, 400, 403, 429, 500]), made(4), {}, SENT, endpoint)
        assert len(fault.detail.encode()) < 2000
        assert KEY not in fault.detail


@pytest.fixture(params=["live", "batch", "azure batch"])
def either(request, study):
    """A server, and a function that runs a judge on it."""
    is_batch = request.param != "live"
    server = request.getfixturevalue("api" if is_batch else "standin")
    server.is_azure = request.param == "azure batch"

    def run(**options):
        return (work_in_batches if is_batch else work)(
            start_judge(study, JudgeOptions("model", batch=is_batch, **options)).run_id
        )

    return server, run


def test_only_the_long_prompt_gets_a_shorter_reply(either):
    server, run = either
    too_large = f"'max_tokens' is too large: 2048. {CONTEXT} and your request has 3000 input tokens (2048 > 1096)."
    server.rule = lambda request: only_first(error(400, too_large))(request) if request["max_tokens"] > 1096 else None
    assert run().done == 8
    assert sorted(each.parameters["max_tokens"] for each in Transcript.objects.all()) == [1096] + 7 * [2048]


@pytest.mark.parametrize(("prompt", "limits", "failures"), [(3500, 3, {}), (5000, 6, {"too long": 1})])
def test_an_unknown_room_is_found_by_halving(run_judge, standin, prompt, limits, failures):
    no_room = error(400, f"{CONTEXT}. However, you requested 9 output tokens and your prompt contains at least 9.")
    standin.rule = lambda request: only_first(no_room)(request) if prompt + request["max_tokens"] > 4096 else None
    assert (run_judge().failures, asked_about_first(standin)) == (failures, limits)


def test_a_limit_above_the_models_is_lowered_and_never_dropped(either):
    server, run = either
    too_large = error(400, "max_tokens is too large. This model supports at most 900 completion tokens.")
    server.rule = lambda request: too_large if request.get("max_tokens", 0) > 900 else None
    end = run()
    assert (end.done, end.run.parameters.get("max_tokens"), len(end.run.adaptations)) == (8, 900, 1)


def test_a_run_whose_cost_loses_its_bound_asks_first(run_judge, standin):
    standin.script = [error(400, param="max_tokens"), error(400, param="max_completion_tokens")]
    paused = run_judge(input_price=1, output_price=1)
    assert (paused.run.state, paused.done) == ("paused", 0)
    assert work(resume_run(paused.run.pk).pk).done == 8


def test_a_full_cache_is_met_with_fewer_calls_at_once(run_judge, standin):
    three = threading.Barrier(3)

    def crowded(_):
        if 1 < len(standin.requests) <= 4:
            three.wait(30)
            return CACHE_FULL
        return None

    standin.rule = crowded
    end = run_judge(concurrency=3)
    assert (end.done, end.run.concurrency, len(standin.requests)) == (8, 1, 11)


def test_a_call_that_fills_the_cache_alone_is_not_final(run_judge, standin):
    standin.rule = only_first(CACHE_FULL)
    assert run_judge().failures == {"no answer": 1}
    standin.rule = None
    assert run_judge().done == 8


def test_a_quota_for_the_minute_is_waited_out(run_judge, standin):
    standin.script = [gemini(429, QUOTA, PER_MINUTE, delay="0.01s")]
    assert run_judge().is_complete


@pytest.mark.parametrize("answer", [MODERATED, Answer({"choices": [{"finish_reason": "content_filter: SAFETY"}]})])
def test_a_filtered_item_is_asked_once_and_the_run_goes_on(either, answer):
    server, run = either
    server.rule = only_first(answer)
    end = run()
    assert (end.run.state, end.done, end.failures, asked_about_first(server)) == ("finished", 7, {"filtered": 1}, 1)


def test_one_forbidden_prompt_stops_a_run_only_once(run_judge, standin):
    standin.rule = lambda request: (
        error(403, f"Request {len(standin.requests)}") if response_in(request) == FIRST else None
    )
    paused = run_judge()
    assert (paused.run.state, paused.failed) == ("paused", 0)
    end = work(resume_run(paused.run.pk).pk)
    assert (end.done, end.failures) == (7, {"rejected": 1})


@pytest.mark.parametrize("reason", ["content_filter: RECITATION", "abort"])
def test_a_fragment_is_never_a_systems_response(study, standin, reason):
    standin.rule = lambda _: completion("It was the best of", reason)
    end = work(start_generation(study.dataset, GenerationOptions("model", "new", keep_cut_off=True)).pk)
    assert (end.failed, len(standin.requests), end.run.completion_tokens) == (4, 4, 80)
    assert not Response.objects.filter(system__name="new").exists()


def test_unknown_finishes_without_end_pause(run_judge, standin):
    standin.rule = lambda request: completion(verdict(request).body["choices"][0]["message"]["content"], "odd")
    end = run_judge(cast.make_study("large", 20), concurrency=2)
    assert (end.run.state, "(odd)" in end.run.pause_reason, Score.objects.count()) == ("paused", True, 0)


def test_a_wrapped_error_is_read_and_the_request_adapted(either):
    server, run = either
    server.rule = lambda request: (found := like_gpt4(request)) and routed(found)
    end = run()
    assert (end.done, "response_format" in end.run.parameters) == (8, False)


def test_a_batch_that_is_refused_as_too_large_is_halved(study, api):
    api.is_azure, api.most_queued = True, 3
    end = work_in_batches(start_judge(study, JudgeOptions("model", batch=True)).run_id)
    assert (end.is_complete, sizes(api), api.files) == (True, [2, 2, 2, 2], {})


def test_a_queue_without_room_for_one_call_pauses(study, api):
    api.is_azure, api.most_queued = True, 0
    end = work_in_batches(start_judge(study, JudgeOptions("model", batch=True)).run_id)
    assert (end.run.state, end.queued, "queued" in end.run.pause_reason) == ("paused", 8, True)


@pytest.mark.parametrize(
    ("usage", "output"),
    [
        ({"completion_tokens": 12, "total_tokens": 292}, 192),
        ({"total_tokens": 292}, 192),
        ({"completion_tokens": 12, "completion_tokens_details": {"reasoning_tokens": 180}}, 192),
        ({"completion_tokens": 192, "total_tokens": 292, "completion_tokens_details": {"reasoning_tokens": 180}}, 192),
        ({"completion_tokens": 12, "total_tokens": 0}, 12),
    ],
)
def test_hidden_reasoning_is_counted_once(ask, usage, output):
    assert ask(Answer(completion("Hi").body | {"usage": {"prompt_tokens": 100} | usage})).completion_tokens == output


def test_the_cap_holds_where_reasoning_passes_the_limit(run_judge, standin):
    standin.rule = with_usage(prompt_tokens=100, completion_tokens=12, total_tokens=292)
    end = run_judge(input_price=0, output_price=1_000_000, spending_cap=500, max_tokens=20)
    assert (end.run.state, len(standin.requests), end.run.spent) == ("paused", 2, 384)


def test_a_reply_that_an_error_broke_off_is_counted_as_spent(run_judge, standin):
    choice = {"finish_reason": "error", "message": {"content": "So far"}, "error": {"code": 429, "message": "Busy."}}
    standin.script = [Answer({"choices": [choice]})]
    end = run_judge()
    assert (end.done, end.run.assumed_completion_tokens) == (8, 2048)


def test_cache_writes_cost_a_quarter_more(either):
    server, run = either
    server.rule = with_usage(prompt_tokens=100, completion_tokens=20, prompt_tokens_details={"cache_write_tokens": 80})
    end = run(input_price=1_000_000, output_price=0)
    assert (end.run.prompt_tokens, end.run.spent) == (800, 480 if end.run.batch else 960)


@pytest.mark.parametrize(("word", "counted", "warned"), [("wörd ", 2048, 1), ("文字文字", 2048, 1), ("wörd ", 4000, 0)])
def test_a_prompt_that_was_cut_in_silence_is_reported(run_judge, standin, word, counted, warned):
    study = cast.make_study("long", [{"context": word * 3000}, {}], ["a"])
    standin.rule = with_usage(prompt_tokens=counted, completion_tokens=20)
    run_judge(study, name="other")
    end = run_judge(study)
    details = end.run.calls.values_list("detail", flat=True)
    said = (end.run.adaptations, details, report_on_study(study, Options()).notes)
    assert [sum("cutting long prompts" in each for each in texts) for texts in said] == 3 * [warned]


@pytest.mark.parametrize("batch", [False, True])
def test_an_endpoint_gets_only_its_own_headers(study, api, monkeypatch, batch):
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private-gate\nAuthorization: Bearer private-token")
    monkeypatch.setenv("FLASKEVAL_ENDPOINT_OTHER_URL", api.url)
    monkeypatch.setenv("FLASKEVAL_ENDPOINT_OTHER_KEY", "its-own")
    assert (work_in_batches if batch else work)(
        start_judge(study, JudgeOptions("m", endpoint="other", batch=batch)).run_id
    ).done == 8
    assert {headers["Authorization"] for headers in api.headers} == {"Bearer its-own"}
    assert "private" not in str([headers.items() for headers in api.headers])


def test_an_endpoints_own_headers_are_sent_and_never_stored(run_judge, standin, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private-gate-0123")
    standin.rule = only_first(error(400, "private-gate-0123 is odd"))
    run_judge()
    assert {(each["OpenAI-Organization"], each["X-Gate"]) for each in standin.headers} == {
        ("org-1", "private-gate-0123")
    }
    assert "[key] is odd" in Call.objects.get(state="failed").detail

    monkeypatch.setenv("FLASKEVAL_ENDPOINT_OTHER_URL", standin.url)
    monkeypatch.setenv("FLASKEVAL_ENDPOINT_OTHER_HEADERS", "X-Team: research")
    run_judge(name="other", endpoint="other")
    assert (standin.headers[-1]["X-Team"], standin.headers[-1]["X-Gate"]) == ("research", None)
    monkeypatch.setenv("FLASKEVAL_ENDPOINT_OTHER_HEADERS", "X-Team: équipe")
    with pytest.raises(Refused, match="FLASKEVAL_ENDPOINT_OTHER_HEADERS"):
        configured_endpoint("other")
