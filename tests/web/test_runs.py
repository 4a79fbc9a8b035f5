"""Pages, figures, videos and downloads of what is stored."""

import csv
import io
import re
import shutil
import zipfile
from html import unescape

import numpy as np
import plotly.io
import pytest
from django.core.management import call_command

import canter
from canter.web.models import Job

HOSTILE = '=1+1 <img src=x onerror=alert(1)> "ünï" {{7*7}}'


def body(reply):
    assert reply.status_code in (200, 206)
    return b"".join(reply.streaming_content)


def addresses(page):
    return [unescape(found) for found in re.findall(r'(?:data-src|video src)="([^"]+)"', page.text)]


def listed(owner, query=""):
    return re.findall(
        r'id="name-\w+".*?<span>(.*?)</span>', owner.get(f"/runs/?{query}").text, re.S
    )


def test_the_models_match_their_migrations(site):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_a_runs_page_has_its_score_figures_videos_and_command(owner, job, trained):
    page = owner.get(f"/runs/{job.id}/")
    assert canter.wording.figure(trained.score) in page.text and "--iterations" in page.text
    assert len(addresses(page)) == 7 + 2
    assert all(owner.get(address).status_code == 200 for address in addresses(page))
    sent = plotly.io.from_json(owner.get(f"/api/runs/{job.id}/charts/returns").text)
    assert (
        sent.to_json()
        == plotly.io.from_json(canter.figures.returns_heat_map(trained).to_json()).to_json()
    )


def test_a_studys_page_leads_to_each_seed(owner, study, studied):
    page = owner.get(f"/runs/{study.id}/")
    assert "canter</span> <span>study" in page.text
    assert all(owner.get(address).status_code == 200 for address in addresses(page))
    for member in studied.members:
        assert (path := f"/runs/{study.id}/seeds/{member.seed}/") in page.text
        assert canter.wording.figure(member.score) in owner.get(path).text
        one = owner.get(f"/api/runs/{study.id}?seed={member.seed}").json()
        assert (one["score"], one["steps"]) == (member.score, member.result.steps)
    assert owner.get(f"/runs/{study.id}/seeds/2/").status_code == 404
    assert study.score == pytest.approx(studied.groups[0].median.value)


@pytest.mark.parametrize("state", ["running", "stopped"])
def test_an_unfinished_study_shows_every_seeds_curve(owner, study, state):
    next(study.folder.glob("*/seed-1/result.json")).unlink()
    Job.objects.update(state=state)
    page = owner.get(f"/runs/{study.id}/")
    curves = plotly.io.from_json(owner.get(addresses(page)[0]).text)
    assert {trace.name for trace in curves.data} == {"seed 0", "seed 1"}
    assert ("have not finished" in page.text) == (state == "stopped")


@pytest.mark.parametrize("seeds", [1, 2])
@pytest.mark.parametrize("state", ["queued", "running", "stopped", "failed"])
def test_a_job_that_has_not_begun_has_a_page(owner, state, seeds):
    job = Job.objects.create(owner=owner.user, name="New", task="Ant-v5", state=state, seeds=seeds)
    page = owner.get(f"/runs/{job.id}/")
    assert page.status_code == 200 and ("Nothing was trained" in page.text) != job.is_active
    assert all("Nothing has been saved" in owner.get(address).text for address in addresses(page))
    assert owner.get(f"/api/runs/{job.id}").json()["files"] == []


def test_videos_answer_range_requests(owner, job):
    path, whole = f"/runs/{job.id}/videos/reel.mp4", (job.folder / "videos/reel.mp4").read_bytes()
    assert body(owner.get(path)) == whole
    for asked, part in [("100-199", whole[100:200]), ("500-", whole[500:]), ("-50", whole[-50:])]:
        reply = owner.get(path, headers={"Range": f"bytes={asked}"})
        assert (reply.status_code, body(reply)) == (206, part)
        assert reply["Content-Range"].endswith(f"/{len(whole)}")
        assert (reply["Content-Type"], reply["Accept-Ranges"]) == ("video/mp4", "bytes")
    assert owner.get(path, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_downloads_work_away_from_the_server(owner, job, study, trained, tmp_path):
    for each in (job, study):
        for name in owner.get(f"/api/runs/{each.id}").json()["files"]:
            if name in ("numpy.zip", "onnx.zip"):
                continue  # each is a process, and made as the C is
            reply = owner.get(f"/runs/{each.id}/files/{name}")
            assert reply["Content-Disposition"].startswith("attachment")
            (tmp_path / f"{each.name}-{name}").write_bytes(body(reply))
        zipfile.ZipFile(tmp_path / f"{each.name}-folder.zip").extractall(tmp_path)
    assert np.array_equal(canter.load(tmp_path / "Hop-policy.npz").weights, trained.policy.weights)
    assert len((tmp_path / "Hop-metrics.csv").read_text().splitlines()) == len(trained.metrics) + 1
    assert b"Call it every 0.008 s" in zipfile.ZipFile(tmp_path / "Hop-c.zip").read("Hop/policy.h")
    assert "<h1>Hop</h1>" in (tmp_path / "Hop-report.html").read_text()
    assert canter.resume(tmp_path / "Hop", iterations=9, videos=0).result.iterations == 9
    assert len(canter.Study(tmp_path / "Seeds").groups[0].scores) == 2


def test_a_name_stays_text_in_pages_headers_figures_and_csv(owner, job, store):
    owner.post(f"/runs/{job.id}/rename/", {"name": HOSTILE + "\r\nSet-Cookie: a=\0"})
    name, other = HOSTILE + " Set-Cookie: a=", store()
    assert owner.get(f"/api/runs/{job.id}").json()["name"] == name
    pair = f"?id={job.id}&id={other.id}"
    for path in ("/", "/runs/", f"/runs/{job.id}/", f"/runs/{job.id}/resume/", f"/compare/{pair}"):
        page = owner.get(path).text
        assert "<img src=x" not in page and name in unescape(page)
    legend = plotly.io.from_json(owner.get(f"/compare/charts/curve-steps{pair}").text).data[0].name
    assert "<" not in legend and unescape(legend) == name
    assert not re.search(
        r"[<\r\n]", owner.get(f"/runs/{job.id}/files/folder.zip")["Content-Disposition"]
    )
    rows = csv.DictReader(io.StringIO(owner.get("/runs.csv").text))
    assert {row["name"] for row in rows} == {"Hop", "'" + name}
    for empty in ("", " \n", "x" * 81):
        assert (
            owner.patch(f"/api/runs/{job.id}", {"name": empty}, "application/json").status_code
            == 422
        )


def test_search_sort_and_pages(owner):
    Job.objects.bulk_create(
        Job(
            owner=owner.user,
            name=f"Run {n:02}",
            task="Ant-v5" if n % 10 else "Hopper-v5",
            score=n or None,
        )
        for n in range(60)
    )
    assert listed(owner, "sort=-score")[:2] == ["Run 59", "Run 58"]
    assert listed(owner, "sort=score&page=3")[-2:] == ["Run 59", "Run 00"]
    assert listed(owner, "q=hopper+5&sort=name") == [f"Run {n}0" for n in range(6)]
    assert listed(owner, "q=RUN+hopper+50") == ["Run 50"]
    assert len(listed(owner, "page=x")) == 25
    assert owner.get("/runs/?sort=owner__password").status_code == 409
    assert owner.get("/runs.csv?q=nothing").text.startswith("id,name,")
    for words in ("%25", "_", "%00x", "'--"):
        assert "No run matches" in owner.get(f"/runs/?q={words}").text
    found = owner.get("/api/runs?q=ant&sort=-score&limit=2&offset=1").json()
    assert (found["count"], [run["score"] for run in found["items"]]) == (54, [58, 57])


def test_comparing_runs_and_studies(owner, job, store, study):
    for chosen, words in [((job, store()), "Hop (2)"), ((job, study), "Median score")]:
        page = owner.get("/compare/", {"id": [each.id for each in chosen]})
        assert words in page.text and addresses(page)
        assert all(owner.get(address).status_code == 200 for address in addresses(page))
    assert "Tick 2 to 8" in owner.get("/compare/", {"id": [job.id, job.id]}).text


def test_deleting_removes_the_folder(owner, job, study, store):
    kept = store()
    assert (
        "Deleted 2 runs"
        in owner.post("/runs/delete/", {"id": [job.id, study.id]}, follow=True).text
    )
    assert list(Job.objects.all()) == [kept]
    assert list(job.directory.parent.iterdir()) == [kept.directory]
    assert owner.delete(f"/api/runs/{kept.id}").status_code == 204
    assert "No runs yet" in owner.get("/runs/").text


def test_the_folder_is_the_source_of_truth(owner, job):
    before = owner.get(f"/runs/{job.id}/charts/curve-steps").content
    further = canter.resume(job.folder, iterations=12, videos=0)
    assert owner.get(f"/api/runs/{job.id}").json()["steps"] == further.result.steps
    assert owner.get("/api/runs").json()["items"][0]["score"] == further.score
    assert owner.get(f"/runs/{job.id}/charts/curve-steps").content != before


@pytest.mark.parametrize("name", ["run.json", "checkpoint.npz", "result.json", "metrics.bin"])
def test_a_damaged_run_says_so_without_the_servers_paths(owner, job, name):
    (job.folder / name).write_bytes(b"{")
    replies = [owner.get(f"/runs/{job.id}/{part}") for part in ("", "charts/curve-steps")]
    assert replies[0].status_code == 200 and "Delete" in replies[0].text
    assert f"run/{name} is damaged" in replies[name == "metrics.bin"].text
    renamed = owner.patch(f"/api/runs/{job.id}", {"name": "Broken"}, "application/json").json()
    assert (renamed["name"], renamed["score"]) == ("Broken", job.score)
    assert not any(str(job.directory.parent) in reply.text for reply in replies)


def test_a_folder_that_has_gone_is_not_taken_for_one_that_never_began(owner, job):
    shutil.rmtree(job.directory)
    assert "Its files are missing" in owner.get(f"/runs/{job.id}/").text


def test_diagnoses_are_shown_for_as_long_as_they_hold(owner, store, tmp_path):
    options = {"iterations": 1, "videos": 0, "score_episodes": 2, "directions": 2, "workers": 1}
    job = store(canter.train("MountainCar-v0", out=tmp_path / "stuck", hidden=0, **options))
    assert "<strong>No signal</strong>" in owner.get(f"/runs/{job.id}/").text
    assert owner.get(f"/api/runs/{job.id}").json()["diagnoses"][0]["name"] == "No signal"
    Job.objects.update(state="running")
    assert "No signal in iteration 1" in owner.get(f"/runs/{job.id}/live/").text


def test_the_toolkit_and_the_gallery(owner):
    page = owner.get("/toolkit/").text
    assert np.__version__ in page and "lanes" in page
    assert b'"nbformat"' in body(owner.get("/toolkit/walk.ipynb"))
    games = owner.get("/environments/?family=games").text
    assert "CartPole" in games and "Humanoid" not in games
    assert "foot_joint speed" in owner.get("/environments/Hopper/").text
    assert len(owner.get("/api/environments").json()) == len(canter.tasks.gallery.exhibits())
