"""ROCm's copies and fills that a tracer filed as kernels."""

import pytest
from harness import DATA, gpuwhy_json
from traces import Trace

BLIT = "__amd_rocclr_copyBuffer"


def test_uploads_filed_as_kernels_are_copies():
    gpu = gpuwhy_json("report", DATA / "faults/trace_rocm_upload_as_kernel.json")["gpus"][0]
    assert gpu["ledger_ns"]["copies"] == 18_000_000 and gpu["kernels"][0]["bytes"] == 3 << 28


@pytest.mark.parametrize(
    ("name", "call", "kind", "grid", "category"),
    [
        ("MEMORY_COPY_DEVICE_TO_HOST", None, None, False, "transfer"),
        ("CopyHostToDevice", "hipLaunchKernel", None, True, "transfer"),
        (BLIT, "hipMemcpyAsync", "2", True, "transfer"),
        (BLIT, "hipMemcpyHtoDAsync", None, True, "transfer"),
        ("Unknown", "hipMemcpyWithStream", "1", False, "transfer"),
        ("MEMORY_COPY_DEVICE_TO_DEVICE", "hipMemcpyAsync", "3", False, "copy"),
        (BLIT, "hipMemcpyAsync", "3", True, "copy"),
        ("FillBuffer", None, None, False, "copy"),
        ("Unknown", "hipMemsetAsync", None, False, "copy"),
        ("CopyHostToDeviceAndScale", "hipLaunchKernel", None, True, "unknown"),
        ("own_work", "hipMemcpyAsync", "1", True, "unknown"),
    ],
)
def test_the_name_or_the_launch_tells_a_transfer(tmp_path, name, call, kind, grid, category):
    trace = Trace({"id": 0, "name": "AMD Instinct MI300X"}).kernel(name, 500)
    launch, event = trace.events
    launch["name"] = call
    launch["args"] = launch["args"] | ({"kind": kind} if kind else {})
    if not grid:
        del event["args"]["grid"], event["args"]["block"]
    if not call:
        trace.events.remove(launch)
    gpu = trace.report(tmp_path)["gpus"][0]
    assert gpu["kernels"][0]["category"] == category
    assert gpu["ledger_ns"]["copies"] == (500_000 if category == "transfer" else 0)


def test_a_blit_kernel_in_rocprofs_trace_is_a_copy_if_its_call_crosses_the_link(tmp_path):
    times = "Correlation_Id,Start_Timestamp,End_Timestamp"
    (tmp_path / "1_kernel_trace.csv").write_text(f"Kernel_Name,{times}\n{BLIT}.kd,1,1000,4000\n{BLIT}.kd,2,5000,7000\n")
    calls = "HIP_RUNTIME_API,hipMemcpyDtoH,1,100,200\nHIP_RUNTIME_API,hipMemcpyDtoD,2,300,400\n"
    (tmp_path / "1_hip_api_trace.csv").write_text(f"Domain,Function,{times}\n{calls}")
    assert gpuwhy_json("report", tmp_path / "1_kernel_trace.csv")["gpus"][0]["ledger_ns"]["copies"] == 3000
