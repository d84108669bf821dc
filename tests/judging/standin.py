"""A loopback server that speaks OpenAI's chat completions, with made-up but repeatable scores.

python -m tests.judging.standin PORT [--latency SECONDS] [--prose]

Of two responses it mostly prefers the longer, in either order. The model `always-first` picks the one shown first.
"""

import argparse
import hashlib
import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.judging.comparing_standin import comparison
from tests.judging.subquestion_standin import drafts


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Answer(None, 0)


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content} | message,
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return Answer({"id": "c", "object": "chat.completion", "model": "stand-in-1", "choices": [choice], "usage": usage})


def error(status, message="It went wrong.", headers=None, **fields):
    return Answer({"error": {"message": message} | fields}, status, headers or {})


def prompt_of(request):
    return request["messages"][-1]["content"]


def response_in(request):
    return re.search(r"<<<BEGIN RESPONSE (\w+)>>>\n(.*)\n<<<END RESPONSE \1>>>", prompt_of(request), re.DOTALL)[2]


def score_for(response, skill, scale=range(1, 6)):
    return scale[hashlib.sha256(f"{skill}:{response}".encode()).digest()[0] % len(scale)]


def scale_in(request, skill):
    allowed = prompt_of(request).rpartition("a whole number ")[2]
    scales = re.findall(r"from (-?\d+) to (-?\d+)(?: \((.*?)\)(?=,| or))?", allowed)
    lowest, highest, _ = next(each for each in scales if not each[2] or skill in each[2].split(", "))
    return range(int(lowest), int(highest) + 1)


def tags(request):
    """The first names on each list, as a model that favours places would choose."""
    prompt = prompt_of(request).rpartition(">>>")[2]

    def listed(kind):
        found = re.search(rf"^Choose the {kind}.*\n((?:- .*\n)+)", prompt, re.MULTILINE)
        return re.findall(r"^- ([^:]+):", found[1], re.MULTILINE) if found else []

    made = {"skills": listed(r"\d skills")[:3], "domains": listed("domain")[:1], "difficulty": score_for(prompt, "")}
    if "response_format" in request:
        return completion(json.dumps(made))
    return completion(
        "Skills: {}\nDomain: {}\nDifficulty: {}".format(*map(", ".join, [*made.values()][:2]), made["difficulty"])
    )


def verdict(request):
    """In JSON when the request has a schema, and otherwise in prose that ends in a dictionary."""
    if request["messages"][0]["content"].startswith("You tag"):
        return tags(request)
    if request["messages"][0]["content"].startswith("You write the reference"):
        return completion("A simulated reference answer.")
    if request["messages"][0]["content"].startswith("You rewrite"):
        return completion(f"To put it at greater length: {response_in(request)}")
    if not any("<<<BEGIN" in message["content"] for message in request["messages"]):
        return completion(f"A simulated answer by {request['model']} to: {prompt_of(request)[:200]}")
    if compared := comparison(request):
        return completion(compared)
    if drafted := drafts(request):
        return completion(drafted)
    shape = prompt_of(request).rpartition("\n")[2]
    skills = [json.loads(key) for key in re.findall(r'("(?:[^"\\]|\\.)+"): (?:\{"reasons"|SCORE)', shape)]
    skills = [skill for skill in skills if skill != "score"]
    scores = {skill: score_for(response_in(request), skill, scale_in(request, skill)) for skill in skills}
    reasons = {skill: f"Simulated reasons about {skill.lower()} go here." for skill in skills}
    if "Explain nothing." in prompt_of(request):
        return completion(json.dumps({skill: str(score) for skill, score in scores.items()}))
    if "response_format" in request:
        return completion(json.dumps({s: {"reasons": reasons[s], "score": str(scores[s])} for s in skills}))
    return completion("\n\n".join([*(f"{skill}: {reasons[skill]}" for skill in skills), repr(scores)]))


def with_logprobs(request):
    """A rule. Each digit has the probability 0.6; a 1 has 0.2 more, and the rest is on what is no score."""

    def entry(token):
        chances = [(token, 0.6), (" 1", 0.2), ("N", 0.2)] if token.isdigit() else [(token, 1)]
        top = [{"token": text, "logprob": math.log(chance)} for text, chance in chances]
        return top[0] | {"top_logprobs": top}

    answer = verdict(request)
    choice = answer.body["choices"][0]
    if request.get("logprobs"):
        choice["logprobs"] = {"content": [entry(t) for t in re.findall(r"\d|\D{1,4}", choice["message"]["content"])]}
    return answer


def like_gpt4(request):
    if "response_format" in request:
        return error(400, "'response_format' of type 'json_schema' is not for this model.", param="response_format")
    return None


def taking(seconds, rule):
    """A rule. The reply is made within that time, so the endpoint's limit is the one that a benchmark reckons with."""

    def answer(request):
        due, reply = time.monotonic() + seconds, rule(request) or verdict(request)
        time.sleep(max(0, due - time.monotonic()))
        return reply

    return answer


class StandIn(ThreadingHTTPServer):
    """Answers with what is in `script` first. After that, `rule(request)` may return an Answer; None is a verdict."""

    request_queue_size = 512

    def __init__(self, port=0, latency=0.0, rule=None, keep_requests=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.latency, self.rule, self.keep_requests = latency, rule, keep_requests
        self.script, self.requests, self.arrivals, self.keys = [], [], [], set()
        self.headers = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self.lock:
            if self.keep_requests:
                self.requests.append(request)
                self.arrivals.append(time.monotonic())
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            scripted = self.script.pop(0) if self.script else None
        try:
            time.sleep(self.latency)
            return scripted or (self.rule and self.rule(request)) or verdict(request)
        finally:
            with self.lock:
                self.in_flight -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def end_headers(self):
        if self.server.keep_requests:
            self.server.headers.append(self.headers)
        super().end_headers()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.add(self.headers["Authorization"])
        is_known = self.path.partition("?")[0] == "/v1/chat/completions"
        answer = self.server.answer(request) if is_known else error(404, "No such route.")
        if answer is HANG_UP:
            self.close_connection = True
            return
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--latency", type=float, default=0.0, metavar="SECONDS")
    parser.add_argument("--prose", action="store_true", help="reject structured output, as GPT-4 does")
    options = parser.parse_args()
    rule = taking(options.latency, like_gpt4 if options.prose else with_logprobs)
    server = StandIn(options.port, rule=rule, keep_requests=False)
    print(f"OPENAI_BASE_URL={server.url}", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()
