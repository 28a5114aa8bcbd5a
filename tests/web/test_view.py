import io
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pytest
from helpers import displayed, files_in, psnr, save
from pictures import write_png

import unhaze
from unhaze.batch.jobs import plan_jobs
from unhaze.options import Options
from unhaze.web.view import Viewer


@pytest.fixture
def url(cli, scene):
    for eye, view in zip(("<left>", "right"), scene.foggy[:, ::2, ::2], strict=True):
        save(f"{eye}.png", view)
    arguments = "view", "<left>.png", "--right", "right.png", "--no-browser", "-o", "out"
    with subprocess.Popen(
        [sys.executable, "-m", "unhaze", *arguments], stdout=subprocess.PIPE
    ) as server:
        yield server.stdout.readline().decode().strip()
        server.kill()


def test_the_page_in_chromium(url, page, scene):
    page.goto(url)
    page.wait_for_selector(".after[src]")
    assert page.text_content("h1") == "<left>.png"
    widths = "images => Promise.all(images.map(i => i.decode().then(() => i.naturalWidth)))"
    assert page.locator("img").evaluate_all(widths) == [371] * 4
    page.locator(".slider input").first.press("Home")
    assert "0%" in page.locator(".slider").first.get_attribute("style")

    page.select_option("#kind", "transmission")
    page.select_option("#method", "levels")
    page.wait_for_selector(".after[src^='picture/clear/1?1']")
    page.select_option("#method", "dcp")
    page.fill("#strength", "0.4")
    assert files_in("out") == []
    page.click("#save")
    page.wait_for_selector("text=Saved out/left/<left>.png and out/right/right.png")
    expected = unhaze.dehaze(scene.foggy[1, ::2, ::2], "dcp", 0.4).image
    assert np.array_equal(displayed("out/right/right.png"), expected)


def test_the_page_cannot_name_a_module(url):
    body, headers = b'{"method": "os:getcwd", "strength": 1}', {"Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        direct.open(urllib.request.Request(url + "dehaze", body, headers))
    assert b"one of the page's methods" in refusal.value.read()


def test_the_page_shows_a_12_bit_picture_at_its_own_white(tmp_path, photo):
    write_png(tmp_path / "a.png", photo.astype(np.uint16) * 16)
    [job] = plan_jobs([tmp_path / "a.png"], mark="_dehazed").jobs
    reply = Viewer(job, Options(bits=12), None)._route("/picture/hazy/0", None)
    assert psnr(displayed(io.BytesIO(reply.content)), photo) > 30
