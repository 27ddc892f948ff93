"""`gpuwhy fleet` against a server in trouble: a mock on loopback, with one GPU that idles for an hour of each slice."""

import contextlib
import email.utils
import gzip
import http.server
import json
import threading
import time
import urllib.parse
import zlib
from typing import NamedTuple

import pytest
from harness import gpuwhy

HEALTHY, UNKNOWN = "No GPU was reported unhealthy", "health is unknown"


def sample(value, **labels):
    return {"metric": {"state": "idle", "host": "n1", "owner_pod": "p", **labels}, "value": [1, str(value)]}


def vector(*samples, **marks):
    return {"status": "success", "data": {"resultType": "vector", "result": list(samples)}, **marks}


class Request(NamedTuple):
    kind: str  # label, usage or health
    number: int  # among those of its kind, from 0
    answer: dict  # of a sound server
    handler: http.server.BaseHTTPRequestHandler
    time: float

    def reply(self, body=None, status=200, **headers):
        body = self.answer if body is None else body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.handler.send_response_only(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.handler.send_header(name.replace("_", "-"), value)
        self.handler.end_headers()
        self.handler.wfile.write(body)


class Outcome(NamedTuple):
    stdout: str
    stderr: str
    requests: dict

    @property
    def json(self):
        return json.loads(self.stdout)


def fleet(*flags, status=0, since="1h", **troubles):
    """`usage=f` lets `f(request)` reply to that kind of request."""
    requests = {"label": [], "usage": [], "health": []}

    class Handler(http.server.BaseHTTPRequestHandler):
        def serve(self, kind, answer):
            request = Request(kind, len(requests[kind]), answer, self, time.monotonic())
            requests[kind].append(request)
            with contextlib.suppress(OSError):
                troubles.get(kind, Request.reply)(request)

        def do_GET(self):
            self.serve("label", {"status": "success", "data": ["u1"] if "gpuwhy_" in self.path else []})

        def do_POST(self):
            query = urllib.parse.unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.serve(*(("usage", vector(sample(3600))) if "usage_seconds" in query else ("health", vector())))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            result = gpuwhy("fleet", "--prometheus", url, "--since", since, *flags, status=status)
        finally:
            server.shutdown()
    return Outcome(result.stdout, result.stderr, requests)


def once(trouble):
    return lambda request: trouble(request) if request.number == 0 else request.reply()


def assert_whole(outcome, hours=1):
    answer = outcome.json
    assert (answer["partial"], answer["warnings"], answer["missing_seconds"]) == (False, [], 0)
    assert (answer["gpu_hours"]["total"], answer["unhealthy"], answer["health_complete"]) == (hours, [], True)


PASSING = {
    **{str(status): lambda request, status=status: request.reply(b"busy", status) for status in (429, 500, 502, 503)},
    "unavailable": lambda request: request.reply({"status": "error", "errorType": "unavailable", "error": "no"}, 503),
    "hung up": lambda request: None,
    "cut": lambda request: request.reply(b'{"status"', Content_Length=999),
    "cut by a proxy": lambda request: request.reply(json.dumps(request.answer).encode()[:25]),
    "senseless wait": lambda request: request.reply(b"", 429, Retry_After="soon"),
    "wait in the past": lambda request: request.reply(b"", 429, Retry_After="Wed, 21 Oct 2015 07:28:00 GMT"),
}


@pytest.mark.parametrize("trouble", PASSING)
def test_passing_trouble_costs_nothing_on_any_kind_of_request(trouble):
    first = once(PASSING[trouble])
    assert_whole(fleet("--json", since="2d", label=first, usage=first, health=first), hours=2)


@pytest.mark.parametrize(
    "headers",
    [{"Retry_After": "1"}, {"Date": "Wed, 21 Oct 2015 07:28:00 GMT", "retry_after": "Wed, 21 Oct 2015 07:28:01 GMT"}],
    ids=["seconds", "by the server's clock"],
)
def test_retry_after_is_waited_out(headers):
    outcome = fleet("--json", usage=once(lambda request: request.reply(b"", 429, **headers)))
    assert_whole(outcome)
    first, second = outcome.requests["usage"]
    assert second.time - first.time >= 1


@pytest.mark.parametrize("wait", ["3600", "9" * 30, email.utils.formatdate(time.time() + 86400, usegmt=True)], ids=len)
def test_a_wait_past_the_deadline_is_not_begun_and_holds_for_later_slices(wait):
    outcome = fleet(since="7d", status=3, usage=lambda request: request.reply(b"", 429, Retry_After=wait))
    assert len(outcome.requests["usage"]) == 1
    assert "rate limit" in outcome.stderr and "asks for a wait" in outcome.stderr and "URL" not in outcome.stderr


@pytest.mark.parametrize(
    ("status", "kind", "tries"), [(503, "unavailable", 4), (503, "timeout", 1), (422, "execution", 1), (401, "", 1)]
)
def test_tries_are_bounded_and_a_lasting_refusal_gets_one(status, kind, tries):
    error = {"status": "error", "errorType": kind, "error": "the reason"}
    outcome = fleet(status=3, usage=lambda request: request.reply(error, status))
    assert len(outcome.requests["usage"]) == tries and "the reason" in outcome.stderr


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\n", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["headers", "body"])
def test_the_deadline_ends_a_reply_that_never_does(start):
    def drip(request):
        request.handler.wfile.write(start)
        while True:  # until gpuwhy hangs up
            request.handler.wfile.write(b"X: 1\r\n")
            time.sleep(0.02)

    outcome = fleet("--timeout=0.3", status=3, label=drip)
    assert "within 0.3 s" in outcome.stderr and len(outcome.requests["label"]) == 1


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compressed_replies_are_asked_for_and_read(encoding, pack):
    def packed(request):
        assert encoding in request.handler.headers["Accept-Encoding"]
        request.reply(pack(json.dumps(request.answer).encode()), Content_Encoding=encoding)

    assert_whole(fleet("--json", label=packed, usage=packed, health=packed))


@pytest.mark.parametrize("encoding", ["gzip", "snappy"])
def test_a_reply_that_cannot_be_unpacked_names_its_encoding(encoding):
    outcome = fleet(status=3, usage=lambda request: request.reply(b"not packed at all", Content_Encoding=encoding))
    assert f'encoding "{encoding}"' in outcome.stderr


def test_the_limit_on_size_is_on_what_a_reply_unpacks_to():
    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    outcome = fleet(status=3, usage=lambda request: request.reply(first + again * 300, Content_Encoding="gzip"))
    assert "gzip that unpacks to more than 256 MiB" in outcome.stderr


MARKS = {
    "warnings": lambda request: request.reply(request.answer | {"warnings": ["a store is down"]}),
    "warning that is no text": lambda request: request.reply(request.answer | {"warnings": [{"store": "down"}]}),
    "isPartial": lambda request: request.reply(request.answer | {"isPartial": True}),
    "206": lambda request: request.reply(status=206),
    "M3": lambda request: request.reply(M3_Results_Limited="max_fetch_series_limit_applied"),
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("kind", ["label", "usage", "health"])
def test_every_mark_on_every_kind_of_request_makes_the_answer_partial(mark, kind):
    answer, text = (fleet(*flags, **{kind: MARKS[mark]}).stdout for flags in (["--json"], []))
    answer = json.loads(answer)
    assert answer["partial"] and answer["warning_ids"] == ["server_warning"] and answer["gpu_hours"]["total"] == 1
    assert answer["unhealthy"] == ([] if kind == "usage" else None)
    assert "Partial answer" in text and (HEALTHY if kind == "usage" else UNKNOWN) in text


def test_remarks_on_a_query_are_no_marks():
    remark = "PromQL info: metric might not be a counter"
    marks = {"warnings": [remark], "infos": [remark], "isPartial": False}
    assert_whole(fleet("--json", health=lambda request: request.reply(request.answer | marks)))


def test_a_flood_of_warnings_is_counted():
    answer = fleet("--json", usage=lambda r: r.reply(r.answer | {"warnings": list(map(str, range(500)))})).json
    assert len(answer["gaps"]) == 11 and "490 more warnings" in answer["gaps"][-1]


def test_an_empty_partial_list_of_gpus_is_not_an_empty_fleet():
    outcome = fleet(status=3, label=lambda request: request.reply({"status": "success", "data": [], "isPartial": True}))
    assert "unknown" in outcome.stderr and "no GPU metrics" not in outcome.stderr


@pytest.mark.parametrize(
    "troubles",
    [
        {"health": lambda request: request.reply(b"", 400)},
        {"health": lambda request: request.reply({"status": "success"})},
        {"health": lambda request: request.reply(vector(sample(1e308, problem="throttled", uuid="u1")))},
        {"usage": once(lambda request: request.reply(b"", 400))},
    ],
    ids=["refused", "no data", "impossible", "never asked"],
)
def test_health_that_could_not_be_asked_is_unknown(troubles):
    answer = fleet("--json", since="2d", **troubles).json
    assert (answer["partial"], answer["unhealthy"], answer["health_complete"]) == (True, None, False)
    assert answer["missing_seconds"] == (86400 if "usage" in troubles else 0)
    text = fleet(since="2d", **troubles).stdout
    assert UNKNOWN in text and HEALTHY not in text


def test_a_fault_is_listed_though_the_list_may_be_short():
    def health(request):
        request.reply(vector(sample("NaN", problem="xid", xid="79", uuid="u1"), isPartial=True))

    text = fleet(health=health).stdout
    assert "Xid 79" in text and "other GPUs is unknown" in text


@pytest.mark.parametrize("value", ["NaN", "+Inf", -5, 1e308, 1e9, 7200])
def test_an_impossible_value_is_left_out_and_counted(value):
    answer = fleet(
        "--json", usage=lambda request: request.reply(vector(sample(3600), sample(value, owner_pod="q")))
    ).json
    assert answer["partial"] and answer["gpu_hours"]["total"] == 1 and answer["warning_ids"] == ["damaged_data"]
    alone = fleet(status=3, usage=lambda request: request.reply(vector(sample(value), sample(value))))
    assert "left out 2 values" in alone.stderr and alone.stdout == ""
