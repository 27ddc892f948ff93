"""The page's map of ranks by step."""

import pytest
from harness import gpuwhy, page_data
from job_reports import MB
from parallel_jobs import GENERIC, simulate

pytest_plugins = ["browser"]


def test_the_heat_map_shows_one_slow_rank_in_one_step_among_1024(visit, tmp_path):
    def step(job):
        job.compute(lambda rank: 9000 if (rank, job.steps) == (777, 2) else 5000)
        job.collective("allreduce", 300, MB)

    job = simulate(1024, step, steps=4)
    for event in (event for trace in job.traces for event in trace.events if event["name"] == GENERIC):
        event["args"]["Process Group Ranks"] = "[0, 1, ..., 1023]"
    gpuwhy("report", job.save(tmp_path / "job"), "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 5 * MB
    page = visit(tmp_path / "page.html")
    darkest = page.locator("#heat canvas").evaluate("""(canvas) => {
      const { width, height } = canvas, rows = height - 8;
      const opacity = canvas.getContext('2d').getImageData(0, 0, width, rows).data.filter((_, i) => i % 4 === 3);
      const at = opacity.indexOf(255);
      return [at % width / width * 1024, Math.floor(at / width) / rows * 4];
    }""")
    assert darkest == [pytest.approx(777, abs=4), 2]
    page.locator("#heat button").first.click()
    assert page.locator("#hero p").first.inner_text().startswith("rank 777 ")
    assert "all_reduce" in page.locator("#collectives").inner_text()


def test_the_heat_map_folds_many_steps_and_needs_several_ranks(tmp_path):
    job = simulate(2, lambda job: [job.compute(900), job.collective("allreduce", 100, MB)], steps=250)
    gpuwhy("report", job.save(tmp_path / "job"), "--html", tmp_path / "page.html")
    heat = page_data(tmp_path / "page.html")["heat"]
    assert (heat["steps"], heat["fold"], len(heat["cells"])) == (250, 3, 2 * 84 * 3)
    assert [units * heat["unit_ns"] for units in heat["cells"][3:6]] == pytest.approx([1e6, 9e5, 1e5], rel=0.01)
    gpuwhy("report", tmp_path / "job/rank0.json", "--html", tmp_path / "page.html")
    assert "heat" not in page_data(tmp_path / "page.html")
