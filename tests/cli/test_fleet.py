"""`gpuwhy fleet` against a real Prometheus that holds two hours of several small clusters."""

import contextlib
import http.server
import json
import ssl
import subprocess
import threading

import pytest
from fleet_history import A100, DCGM_4_9_NAMES, DCGM_LOADS, DCGM_NAMES, H100, dcgm_gpu, own_gpu
from harness import SHARED, gpuwhy, gpuwhy_json, shared
from live import Metrics, fetch
from load_grid import GRID, NAMES, served
from prometheus import Prometheus, backfill
from pytest import approx

HOUR = 3600
START = 1_750_003_200
END = START + 2 * HOUR
ALL = (0, 2 * HOUR)
TRAIN = {"owner_namespace": "ml", "owner_pod": "train"}
NOTEBOOK = {"owner_namespace": "lab", "owner_pod": "note\x7fbook"}
EXPORTER = {"namespace": "gpu-operator", "pod": "nvidia-dcgm-exporter-x1"}
SCRAPES = {"h100x8_k8s": 8, "t4x2_k8s_pod": 2, "l4_driver580": 1, "a100_mig_busy": 4 / 7}  # in GPUs


def own(cluster, host, gpu, model=H100, **more):
    return {"cluster": cluster, "host": host, "gpu": gpu, "uuid": f"GPU-{host}{gpu}", "model": model, **more}


def dcgm(cluster, gpu, model=H100, **more):
    return {
        "cluster": cluster,
        "Hostname": cluster,
        "gpu": gpu,
        "UUID": f"GPU-{cluster}{gpu}",
        "modelName": model,
        **more,
    }


def own_history():
    yield from own_gpu(
        own("own", "a", 0), (0, 1.5 * HOUR, TRAIN, "active"), (1.5 * HOUR, 2 * HOUR, TRAIN, "falsely_busy")
    )
    yield from own_gpu(own("own", "a", 1), (*ALL, TRAIN, "falsely_busy"), restart=HOUR)
    yield from own_gpu(own("own", "b", 0, A100), (*ALL, NOTEBOOK, "idle"))
    yield from own_gpu(own("own", "b", 1, A100), (*ALL, {"slurm_job": 7}, "low_tensor"))
    yield from own_gpu(own("own", "b", 2, A100), (*ALL, None, "unallocated"))
    for replica in "12":
        yield from own_gpu(own("twice", "c", 0, replica=replica), (*ALL, TRAIN, "idle"))
    yield from own_gpu(own("brief", "d", 0), (0, HOUR, TRAIN, "idle"), (HOUR, 2 * HOUR, NOTEBOOK, "active"))


def dcgm_history():
    for gpu, load in enumerate(DCGM_LOADS):
        held = {} if load == "empty" else {"exported_namespace": "ml", "exported_pod": load}
        yield from dcgm_gpu(dcgm("dcgm", gpu, **EXPORTER, **held), load)
        yield from dcgm_gpu(dcgm("renamed", gpu), load, names=DCGM_4_9_NAMES)
    for pod in ("one", "two"):
        yield from dcgm_gpu(dcgm("shared", 0, namespace="ml", pod=pod), "empty")
    for instance, profile, load in [(1, "3g.40gb", "low_tensor"), (2, "2g.20gb", "idle")]:
        labels = dcgm("shared", 1, GPU_I_ID=instance, GPU_I_PROFILE=profile, hpc_job=instance)
        yield from dcgm_gpu(labels, DCGM_LOADS[load] | {"watts": 150})
    yield from dcgm_gpu(dcgm("shared", 1), "active")
    yield from dcgm_gpu(dcgm("sm", 0), DCGM_LOADS["low_tensor"] | {"sm": 0.03})
    yield from dcgm_gpu(dcgm("sm", 1), DCGM_LOADS["falsely_busy"] | {"sm": 0.9})
    yield from dcgm_gpu(dcgm("sm", 2), {"util": 1, "watts": 500, "tensor": 9223372036854775794})
    yield from dcgm_gpu(dcgm("own", 9, UUID="GPU-a0"), "idle")
    for name in SCRAPES:
        if (path := SHARED / f"samples/dcgm_exporter/{name}.prom").exists():
            lines = [line for line in path.read_text().splitlines() if line.startswith("DCGM")]
            for metric, labels, value in Metrics("\n".join(lines)).samples:
                yield metric, labels | {"cluster": name}, lambda time, value=value: value


def scraped_when(series, when):
    for name, labels, value_at in series:
        yield name, labels, lambda time, value_at=value_at: value_at(time) if when(time) else None


def untidy_history():
    idle = own_gpu(own("gap", "f", 0), (*ALL, TRAIN, "idle"))
    yield from scraped_when(idle, lambda time: not HOUR / 2 < time < 1.5 * HOUR)
    yield from dcgm_gpu(dcgm("gap", 0, UUID="GPU-f0", namespace="ml", pod="train"), "idle")
    stints = (0, HOUR, TRAIN, "idle"), (HOUR, 2 * HOUR, NOTEBOOK, "active")
    yield from own_gpu(own("replica", "g", 0, replica=1), *stints)
    yield from scraped_when(own_gpu(own("replica", "g", 0, replica=2), *stints), lambda time: time <= HOUR)
    pods = [(i * 300 - 33, i * 300 + 267, TRAIN | {"owner_pod": i}, "idle") for i in range(25)]
    yield from own_gpu(own("short", "h", 0), *pods)
    yield from dcgm_gpu(dcgm("pods", 0, namespace="ml", pod="busy"), "active")
    yield from dcgm_gpu(dcgm("pods", 0, namespace="ml", pod="waiting"), "idle")
    yield from dcgm_gpu(dcgm("labels", 0, namespace="gpu-operator", exported_namespace="ml", pod="train"), "idle")
    for gpu, load in [(1, "idle"), (2, "active")]:
        yield from dcgm_gpu({"cluster": "labels", "uuid": gpu, "modelName": H100, "hpc_job": gpu}, load)
    yield from dcgm_gpu(dcgm("labels", 3), dict.fromkeys(["util", "watts", "tensor"], 9223372036854775794))
    yield from own_gpu(own("blind", "i", 0, A100), (*ALL, TRAIN, "unmeasured"))
    yield from dcgm_gpu(dcgm("blind", 0, A100, UUID="GPU-i0"), "low_tensor")
    yield from dcgm_gpu(dcgm("pcie", 0, "NVIDIA H100 PCIe"), "idle")


# How a pod's series and the GPU's own are labelled, by how Prometheus is set up.
LABELLINGS = {
    "plain": (lambda pod: {"namespace": "ml", "pod": pod}, {}),
    "exported": (lambda pod: {"pod": "agent", "exported_namespace": "ml", "exported_pod": pod}, {"pod": "agent"}),
    "honored": (lambda pod: {"namespace": "ml", "pod": pod}, EXPORTER),
    "slots": (lambda pod: {"namespace": "ml", "pod": pod, "vgpu": pod}, {"pod": "agent"}),
    "old": (lambda pod: {"pod_namespace": "ml", "pod_name": pod}, {}),
}


def sliced_history():
    """With virtual GPUs on, a GPU's own utilization stands beside each pod's, and its other metrics are repeated."""
    gpus = [("active", {"a": 0.6, "b": 0.2, "waiting": 0}), ("idle", {"c": 0, "d": 0}), ("active", {"alone": 1.2})]
    for cluster, (of_pod, of_gpu) in LABELLINGS.items():
        names = DCGM_4_9_NAMES if cluster == "honored" else DCGM_NAMES
        for gpu, (load, pods) in enumerate(gpus):
            yield from dcgm_gpu(dcgm(cluster, gpu, **of_gpu), {"util": DCGM_LOADS[load]["util"]}, names=names)
            for pod, util in pods.items():
                labels = dcgm(cluster, gpu, **of_pod(pod))
                yield from dcgm_gpu(labels, DCGM_LOADS[load] | {"util": util}, names=names)
        yield from dcgm_gpu(dcgm(cluster, 3, **EXPORTER), "empty", names=names)


def limit_history():
    limits = [("ENFORCED_POWER_LIMIT", H100), ("BOARD_POWER_LIMIT_ENFORCED_WATTS", H100), ("POWER_MGMT_LIMIT", H100)]
    for gpu, (name, model) in enumerate([*limits, ("BOARD_POWER_LIMIT_REQUESTED_WATTS", "New"), ("NONE", H100)]):
        labels = dcgm("limits", gpu, model, hpc_job=gpu)
        yield from dcgm_gpu(labels, DCGM_LOADS["low_tensor"] | {"watts": 195 if model == H100 else 30})
        yield f"DCGM_FI_DEV_{name}", labels, lambda time: 200


def health_history():
    def xid(gpu, code, time):
        return "gpuwhy_last_xid_timestamp_seconds", own("sick", "e", gpu, xid=code), lambda _: time

    yield from own_gpu(own("sick", "e", 0), (*ALL, TRAIN, "active"))
    yield from [xid(0, 79, START + 5), xid(1, 13, START + 5), xid(2, 79, START - 5)]
    yield "gpuwhy_gpu_up", own("sick", "e", 3), lambda time: int(time < HOUR)
    yield "gpuwhy_throttled_seconds_total", own("sick", "e", 4, cause="thermal"), lambda time: time / 4
    yield "gpuwhy_throttled_seconds_total", own("sick", "e", 5, cause="power_cap"), lambda time: time
    yield from dcgm_gpu(dcgm("sick", 6), "active")
    yield "DCGM_FI_DEV_XID_ERRORS", dcgm("sick", 6), lambda time: 48 if time < HOUR else 13
    yield "DCGM_FI_DEV_ROW_REMAP_FAILURE", dcgm("sick", 7), lambda time: 1
    for gpu, recovery in [(8, "reboot"), (9, "none")]:
        yield "gpuwhy_last_xid_timestamp_seconds", own("sick", "e", gpu, xid=154, recovery=recovery), lambda _: END - 5
    yield "DCGM_FI_DEV_XID_ERROR", dcgm("sick", 10), lambda time: 154
    for labels in (dcgm("sick", 11), dcgm("sick", 4, UUID="GPU-e4")):
        yield "DCGM_FI_DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL", labels, lambda time: time / 4
        yield "DCGM_FI_DEV_THERMAL_VIOLATION", labels, lambda time: time / 4 * 1e9
    yield "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS", dcgm("sick", 12), lambda time: time / 8 * 1e9
    yield "DCGM_FI_DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", dcgm("sick", 13), lambda time: time
    yield "DCGM_FI_DEV_THERMAL_VIOLATION", dcgm("sick", 14), lambda time: 0 if time < HOUR else 9223372036854775794
    yield "DCGM_EXP_XID_ERRORS_COUNT", dcgm("sick", 15, xid=95), lambda time: int(HOUR <= time < HOUR + 300)
    yield "DCGM_EXP_XID_ERRORS_TOTAL", dcgm("sick", 16, xid=79), lambda time: int(time >= HOUR)
    yield "DCGM_EXP_XID_ERRORS_COUNT", dcgm("sick", 17, xid=79), lambda time: 0
    yield "DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", dcgm("sick", 17), lambda time: 0
    yield "DCGM_FI_DEV_GPU_RECOVERY_ACTION", dcgm("sick", 18), lambda time: 2 * (time >= HOUR)
    yield "DCGM_FI_DEV_ROW_REMAP_PENDING", dcgm("sick", 19), lambda time: 1


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    histories = own_history, dcgm_history, untidy_history, sliced_history, limit_history, health_history
    backfill(folder, [series for history in histories for series in history()], START, END)
    with Prometheus(folder) as prometheus:
        yield prometheus.url


def arguments(url, cluster, *more, since="2h"):
    return ["fleet", "--prometheus", url, "--since", since, "--until", END, "--label", f"cluster={cluster}", *more]


def fleet(*args, **options):
    return gpuwhy_json(*arguments(*args, **options))


def nonzero(figures):
    return {state: value for state, value in figures.items() if value and state not in ("total", "lost")}


def hours_by_row(answer):
    return {row["name"]: approx(nonzero(row["gpu_hours"])) for row in answer["rows"]}


def test_our_metrics_give_the_totals_worked_out_by_hand(url):
    answer = fleet(url, "own", "--price-per-hour", "H100=4", "--price-per-hour", "a100-sxm=1.5")
    hours = {"active": 1.5, "falsely_busy": 2.5, "idle": 2, "low_tensor": 2, "unallocated": 2, "unmeasured": 0}
    assert answer["gpu_hours"] == approx(hours | {"total": 10, "lost": 6.5})
    assert (answer["usd"]["lost"], answer["usd"]["unallocated"]) == approx((2.5 * 4 + 4 * 1.5, 3))
    assert [row["name"] for row in answer["rows"]] == ["ml/train", "lab/note\x7fbook", "slurm/7", "(unallocated)"]
    assert (answer["partial"], answer["sources"], answer["unhealthy"]) == (False, ["gpuwhy"], [])


@pytest.mark.parametrize(
    ("by", "lost"),
    [
        ("host", {"a": 2.5, "b": 4}),
        ("model", {H100: 2.5, A100: 4}),
        ("namespace", {"ml": 2.5, "lab": 2, "(no namespace)": 2, "(unallocated)": 0}),
    ],
)
def test_other_groupings(url, by, lost):
    assert {row["name"]: row["gpu_hours"]["lost"] for row in fleet(url, "own", "--by", by)["rows"]} == approx(lost)


def test_ranking_is_by_money_only_if_every_model_has_a_price(url):
    assert fleet(url, "own", "--by=host", "--price-per-hour=H100=4", "--price-per-hour=1")["rows"][0]["name"] == "a"
    answer = fleet(url, "own", "--by=host", "--price-per-hour=H100=4", "--price-per-hour=A10=1")
    assert [(row["name"], row["usd"]["lost"]) for row in answer["rows"]] == [("b", None), ("a", approx(10))]
    assert answer["unpriced_gpu_hours"] == approx(6) and len(answer["warnings"]) == 2


def test_the_text_leads_with_the_loss(url):
    text = gpuwhy(*arguments(url, "own", "--price-per-hour=H100=4", "--top=2")).stdout
    assert text.startswith("10.0 GPU-hours in 2.00 h · 6.50 (65%, ≥$10.00) allocated and lost · 2.00 (20%, -) unall")
    assert "lab/note�book" in text and "and 2 more" in text


def test_gpu_hours_never_exceed_physical_hours(url):
    assert nonzero(fleet(url, "twice")["gpu_hours"]) == approx({"idle": 2})
    hours = fleet(url, "brief")["gpu_hours"]
    assert hours["total"] <= 2 + 1e-9 and nonzero(hours) == approx({"idle": 1, "active": 1}, rel=0.01)


@pytest.mark.parametrize(
    ("cluster", "hours"),
    [
        ("gap", {"idle": 2}),
        ("replica", {"idle": 1, "active": 1}),
        ("short", {"idle": 2}),
        ("pods", {"active": 2}),
    ],
)
def test_gaps_replicas_short_jobs_and_shared_gpus_count_each_hour_once(url, cluster, hours):
    assert nonzero(fleet(url, cluster)["gpu_hours"]) == approx(hours, abs=0.03)


def test_exporters_may_label_differently_and_a_blank_gpu_is_not_counted(url):
    expected = {"ml/train": {"idle": 2}, "slurm/1": {"idle": 2}, "slurm/2": {"active": 2}}
    assert hours_by_row(fleet(url, "labels")) == expected


def test_a_gpu_that_only_dcgm_could_judge_is_pointed_out(url):
    assert "--label job=" in gpuwhy(*arguments(url, "blind")).stderr


def test_a_brand_makes_a_price_no_more_specific(url):
    answer = fleet(url, "pcie", "--price-per-hour", "h100-pcie=2", "--price-per-hour", "NVIDIA H100=4")
    assert answer["rows"][0]["usd"]["lost"] == approx(4)


def test_a_long_window_is_put_together_from_slices(url):
    assert fleet(url, "dcgm", since="3d")["gpu_hours"]["total"] == approx(10, rel=0.05)
    assert fleet(url, "own", since="3d")["gpu_hours"]["total"] == approx(10, rel=0.01)


def test_dcgm_exporters_default_metrics(url):
    answer = fleet(url, "dcgm")
    expected = {f"ml/{state}": {state: 2} for state in ("idle", "falsely_busy", "low_tensor", "active")}
    assert hours_by_row(answer) == expected | {"(unallocated)": {"unallocated": 2}}
    assert answer["falsely_busy_inferred"] and answer["sources"] == ["dcgm-exporter"]
    assert fleet(url, "renamed")["gpu_hours"] == approx(answer["gpu_hours"])


def test_dcgm_time_slices_and_mig_instances_count_as_their_share(url):
    assert hours_by_row(fleet(url, "shared")) == {
        "ml/one": {"idle": 1},
        "ml/two": {"idle": 1},
        "slurm/1": {"low_tensor": 2 * 3 / 7},
        "slurm/2": {"idle": 2 * 2 / 7},
    }


@pytest.mark.parametrize("cluster", LABELLINGS)
def test_pods_split_a_gpu_by_their_utilization_and_its_own_series_holds_none(url, cluster):
    assert hours_by_row(fleet(url, cluster)) == {
        "ml/a": {"active": 1.5},
        "ml/b": {"active": 0.5},
        "ml/c": {"idle": 1},
        "ml/d": {"idle": 1},
        "ml/alone": {"active": 2},
        "(unallocated)": {"unallocated": 2},
    }


def test_power_is_judged_by_the_limit_that_dcgm_states_under_any_name(url):
    states = ["low_tensor", "low_tensor", "low_tensor", "falsely_busy", "falsely_busy"]
    assert hours_by_row(fleet(url, "limits")) == {f"slurm/{gpu}": {state: 2} for gpu, state in enumerate(states)}


def test_dcgm_sm_activity_beats_power_and_a_sentinel_is_unknown(url):
    assert nonzero(fleet(url, "sm")["gpu_hours"]) == approx({"falsely_busy": 2, "low_tensor": 2, "unmeasured": 2})


def test_the_queries_judge_a_grid_of_readings_as_serve_does(tmp_path):
    series = [
        one
        for gpu, reading in enumerate(GRID)
        for one in dcgm_gpu(dcgm("grid", gpu, hpc_job=gpu), reading, names=NAMES)
    ]
    backfill(tmp_path, series, END - 120, END)
    with Prometheus(tmp_path) as prometheus:
        rows = fleet(prometheus.url, "grid", since="1m")["rows"]
    queried = {row["name"]: list(nonzero(row["gpu_hours"])) for row in rows}
    assert queried == {f"slurm/{gpu}": [usage] for gpu, (_, usage) in enumerate(served(tmp_path, GRID))}


@pytest.mark.parametrize(("name", "gpus"), SCRAPES.items())
def test_real_dcgm_scrapes_count_each_gpu_once(url, name, gpus):
    shared(f"samples/dcgm_exporter/{name}.prom")
    assert fleet(url, name)["gpu_hours"]["total"] == approx(2 * gpus)


def test_unhealthy_gpus_are_listed(url):
    found = {gpu["gpu"]: " ".join(gpu["problems"]) for gpu in fleet(url, "sick")["unhealthy"]}
    expected = {"0": "Xid 79", "3": "did not answer", "4": "30.0 min", "6": "Xid 48", "7": "remap"}
    expected |= {"8": "reboot of the node", "10": "Xid 154", "11": "30.0 min", "12": "15.0 min"}
    expected |= {"15": "Xid 95", "16": "Xid 79", "18": "reboot of the node", "19": "needs a reset"}
    assert found.keys() == expected.keys() and all(text in found[gpu] for gpu, text in expected.items())


def test_no_gpu_metrics_is_an_error_and_a_label_stays_text(url):
    assert "no GPU metrics" in gpuwhy(*arguments(url, 'x"} or {a="\\'), status=3).stderr


@contextlib.contextmanager
def gateway(url, alter, tls=None):
    """A proxy in front of Prometheus; `alter(request, form, status, body)` returns the status and body to send."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = alter(self, form.decode(), *fetch(url + self.path.removeprefix("/prefix"), form or None))
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Length", len(body.encode()))
                self.end_headers()
                self.wfile.write(body.encode())

        do_GET = do_POST

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/prefix/"
        finally:
            server.shutdown()


def certificate(folder, name):
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    subprocess.run([*request.split(), f"subjectAltName={name}", "-keyout", key, "-out", cert], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    return cert, tls


def test_https_with_a_token_and_a_tenant(url, tmp_path):
    def guard(request, form, status, body):
        known = (request.headers["Authorization"], request.headers["X-Scope-OrgID"]) == ("Bearer s3cret", "team")
        return (status, body) if known else (401, "no")

    cert, tls = certificate(tmp_path, "IP:127.0.0.1")
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with gateway(url, guard, tls) as front:
        assert "--ca-file" in gpuwhy(*arguments(front, "own"), status=3).stderr
        assert "--token-file" in gpuwhy(*arguments(front, "own", "--ca-file", cert), status=3).stderr
        answer = fleet(front, "own", "--ca-file", cert, "--token-file", tmp_path / "token", "--tenant=team")
    assert answer["gpu_hours"]["total"] == approx(10)


def test_a_certificate_for_another_host_is_refused(url, tmp_path):
    cert, tls = certificate(tmp_path, "DNS:other.example")
    with gateway(url, lambda request, form, *reply: reply, tls) as front:
        assert "certificate" in gpuwhy(*arguments(front, "own", "--ca-file", cert), status=3).stderr


def test_https_trusts_the_systems_store_unless_a_ca_file_replaces_it(url, tmp_path):
    cert, tls = certificate(tmp_path, "IP:127.0.0.1")
    (tmp_path / "other").mkdir()
    other, _ = certificate(tmp_path / "other", "IP:127.0.0.1")
    name = subprocess.check_output(["openssl", "x509", "-noout", "-hash", "-in", cert], text=True).strip()
    (tmp_path / f"{name}.0").symlink_to(cert)
    with gateway(url, lambda request, form, *reply: reply, tls) as front:
        for store in ({"SSL_CERT_FILE": str(cert)}, {"SSL_CERT_DIR": str(tmp_path)}):
            gpuwhy(*arguments(front, "own"), env=store)
            assert "certificate" in gpuwhy(*arguments(front, "own", "--ca-file", other), env=store, status=3).stderr


def test_the_environments_proxy_is_not_asked(url):
    with gateway(url, lambda *_: (502, "")) as proxy:
        gpuwhy(*arguments(url, "own"), env={"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""})


@pytest.mark.parametrize("until", ["T12:00", "T12:00:00", "T12:00:00Z", "T17:30:00+05:30", "T08:30:00-0330"])
def test_every_spelling_of_the_end_asks_for_the_same_time(url, until):
    paths = []
    with gateway(url, lambda request, form, *reply: paths.append(request.path) or reply) as front:
        gpuwhy("fleet", "--prometheus", front, "--until=2020-03-01" + until, status=3)
    assert paths[0].endswith("&end=1583064000")


def test_a_failed_slice_and_a_servers_warning_make_the_answer_partial(url):
    def flaky(request, form, status, body):
        if f"time={END - 24 * HOUR}" in form:
            return 422, json.dumps({"status": "error", "error": "too many samples"})
        return status, json.dumps(json.loads(body) | {"warnings": ["a store is down"]})

    with gateway(url, flaky) as front:
        answer = fleet(front, "own", since="2d")
        text = gpuwhy(*arguments(front, "own", since="2d")).stdout
    assert answer["partial"] and answer["gpu_hours"]["total"] > 9
    assert "Partial answer: 24.0 h of the window is missing" in text and "a store is down" in text


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(200, "<html>", "as Prometheus does"), (200, "[" * 100_000, "as Prometheus does"), (302, "", "not followed")],
    ids=["page", "nested", "redirect"],
)
def test_another_kind_of_server_is_explained(url, status, body, message):
    with gateway(url, lambda *_: (status, body)) as front:
        assert message in gpuwhy(*arguments(front, "own"), status=3).stderr


def test_a_server_that_does_not_answer_times_out(url):
    released = threading.Event()
    with gateway(url, lambda *_: (released.wait() and 200, "")) as front:
        result = gpuwhy(*arguments(front, "own", "--timeout=0.2"), status=None)
        released.set()
    assert result.returncode == 3 and "raise --timeout" in result.stderr


@pytest.mark.parametrize(
    "bad",
    [
        "--since=7",
        "--since=999w",
        "--until=today",
        "--until=2025-02-31",
        "--until=2025-02-01-12:00",
        "--by=user",
        "--price-per-hour=H100",
        "--label=a b=c",
    ],
)
def test_a_bad_flag_is_named(url, bad):
    assert bad.split("=")[0] + " cannot be" in gpuwhy("fleet", "--prometheus", url, bad, status=2).stderr


def test_a_url_needs_a_scheme_and_may_not_hold_a_password(url):
    assert "such as http://" in gpuwhy("fleet", "--prometheus", url.removeprefix("http://"), status=2).stderr
    assert "hunter2" not in gpuwhy("fleet", "--prometheus", url.replace("//", "//me:hunter2@"), status=2).stderr


@pytest.mark.parametrize("bad", ["file:///etc/hostname", "ftp://127.0.0.1", "http://", "http://127.0.0.1:99999"])
def test_a_url_is_http_or_https(bad):
    assert "such as http://" in gpuwhy("fleet", "--prometheus", bad, status=2).stderr
