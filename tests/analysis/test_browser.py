"""Reports in real Chromium, with the network off."""

import shutil
from contextlib import contextmanager

import pytest

import canter

HOSTILE = "<img src=x onerror=document.title=1> & <b>{{7}}"


@contextmanager
def opened(browser, path, **options):
    """Fails if the page asks for anything outside itself, or meets an error."""
    with browser.new_context(offline=True, **options) as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        own = ("data:", "blob:", path.as_uri())
        page.on("request", lambda asked: asked.url.startswith(own) or trouble.append(asked.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        yield page
        assert trouble == []


def test_a_report_works_by_itself(browser, tmp_path):
    options = {"iterations": 12, "videos": 2, "score_episodes": 5}
    run = canter.train("Hopper-v5", out=tmp_path / "run", **options)
    alone = tmp_path / "sent by mail.html"
    shutil.copy(run.report, alone)
    clip = max(run.clips)
    shutil.rmtree(run.path)

    with opened(browser, alone, reduced_motion="reduce") as page:
        assert page.locator(".js-plotly-plot").count() == 5
        text = page.locator("main").inner_text()
        for expected in ("paper's threshold 3120", "zero action", "foot_joint speed", "kept"):
            assert expected in text
        assert (
            page.locator("#command")
            .inner_text()
            .startswith("canter train Hopper-v5 --iterations 12")
        )

        page.get_by_role("button", name="Time").click()
        page.get_by_text("Seconds of search").wait_for()
        page.locator(".textpoint").last.click(force=True)
        video = f"document.querySelector('#clip-{clip} video')"
        page.wait_for_function(f"() => {video}.currentTime > 0.1 && {video}.videoWidth == 480")


@pytest.mark.parametrize("kind", ["run", "comparison", "study"])
def test_users_text_stays_text_and_pages_fit_a_phone(browser, toy, kind):
    arguments = {"env_args": {HOSTILE: "</script>" + HOSTILE}, "iterations": 2}
    if kind == "study":
        grid = {"env_args.a": [HOSTILE, 2], "noise": [0.1, 0.2]}
        path = toy.study(seeds=2, grid=grid, out=HOSTILE, **arguments).path / "report.html"
    else:
        runs = [toy.train(out=HOSTILE, **arguments), toy.train(iterations=3)]
        path = canter.report(*runs[: 1 if kind == "run" else 2])
    with opened(browser, path, viewport={"width": 380, "height": 700}) as page:
        assert page.locator("main img, main b:not(.pin)").count() == 0
        assert HOSTILE in page.locator("main").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        if kind != "run":
            assert HOSTILE in page.locator(".legendtext").first.text_content()
