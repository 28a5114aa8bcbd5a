import csv
import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import save
from markdown_it import MarkdownIt
from street import CITYSCAPES, street, write

HOSTILE = "=1+1;@x <img src=x onerror=alert(1)> ![a](b) `|` \\input{x}$%&#^~ 雾"


def picture(seed):
    return street(seed)[0][0][40:].clip(30, 200)


@pytest.fixture(autouse=True)
def _data(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for number in (1, 2):
        save(f"set/clear/{number}.png", picture(number))
        save(f"set/hazy/{number}_{number}.png", picture(number) + 25 * number)


def summary(method, view="single", density="all"):
    lines = json.loads(Path("report/results.json").read_text())["summary"]
    [line] = [x for x in lines if (x["method"], x["view"], x["density"]) == (method, view, density)]
    return line


def test_scores_are_means_over_images_beside_two_controls(cli):
    result = cli("bench", "set", "--method", "dcp", "--method", "auto")
    assert (result.code, result.out.split()[-1]) == (0, "report/index.html")
    each = 20 * np.log10([255 / 25, 255 / 50])
    assert summary("input")["psnr"]["mean"] == pytest.approx(each.mean())
    assert summary("input", density="2")["psnr"]["mean"] == pytest.approx(each[1])
    assert summary("dcp")["seconds"]["warm_up"] > 0

    results = json.loads(Path("report/results.json").read_text())
    assert list(results["methods"]) == ["input", "levels", "dcp", "auto"]
    assert (results["version"], results["protocol"]["ssim"]) == (1, "gaussian")
    assert len(results["methods"]["auto"]["sha256"]) == 64
    assert results["versions"]["numpy"] == np.__version__
    assert len(Path("report/images.csv").read_text().splitlines()) == 1 + 2 * 4


def test_a_folder_of_outputs(cli):
    save("mine/1_1_dehazed.tif", picture(1))
    save("mine/1_1_transmission.png", picture(1)[..., 0])
    missing = cli("bench", "set", "--method", "mine=mine")
    assert missing.errors == ["unhaze: set/hazy/2_2.png: has no result, such as mine/2_2.png"]
    save("mine/2_2.png", picture(2)[1:])
    assert (
        "mine/2_2.png and set/hazy/2_2.png: differ"
        in cli("bench", "set", "--method", "mine").errors[-1]
    )
    save("mine/2_2.png", picture(2) + 1)
    assert cli("bench", "set", "--method", "dcp=mine", "--method", "dcp").code == 0
    assert summary("dcp")["identical"] == 1
    assert summary("dcp")["psnr"]["mean"] == pytest.approx(20 * np.log10(255))
    assert "seconds" in summary("dcp (2)")


def test_one_output_never_serves_two_sets(cli):
    shutil.copytree("set", "other")
    shutil.copytree("set/hazy", "mine/set")
    assert "could be the result of" in cli("bench", "set", "other", "--method", "mine").errors[0]
    shutil.copytree("set/hazy", "mine/other")
    assert cli("bench", "set", "other", "--method", "mine").code == 0


def test_the_sots_frame_is_cropped_and_nothing_is_resized(cli):
    truth = cv2.resize(picture(1), (640, 480))
    save("sots/gt/1.png", truth)
    save("sots/hazy/1_1.png", truth[10:-10, 10:-10])
    assert "Truth cropped by 10" in cli("bench", "sots", "--method", "input").out
    assert summary("input")["identical"] == 1
    save("sots/hazy/1_1.png", truth[4:-4, 4:-4])
    assert cli("bench", "sots").errors == [
        "unhaze: sots/hazy/1_1.png and sots/gt/1.png: differ in size, 632x472 and 640x480"
    ]
    cli("bench", "sots", "--method", "input", "--truth-frame", 4)
    assert summary("input")["identical"] == 1


def test_only_unchanged_work_is_reused(cli):
    def reused(*options):
        lines = cli("bench", "set", "--method", "mine=offset_method:dehaze", *options).errors
        return lines[-1].split()[2] if "reused" in lines[-1] else "0"

    write("offset_method.py", "import pathlib\ndehaze = lambda x: x - len(open('n').read())\n")
    write("n", "x")
    assert reused() == "0"
    page = Path("report/index.html").read_bytes()
    assert (reused(), Path("report/index.html").read_bytes()) == ("6", page)
    write("n", "x" * 25)
    assert (reused(), summary("mine")["identical"]) == ("4", 1)
    save("set/clear/2.png", picture(3))
    assert reused() == "3"
    assert reused("--ssim", "luma") == "0"


def test_a_built_set_is_scored_by_eye_density_and_matching(cli):
    for number, split in enumerate(("train", "val", "val")):
        views, (disparity, _) = street(number)
        save(f"in/{split}/{number}_L.png", views[0])
        save(f"in/{split}/{number}_R.png", views[1])
        save(f"in/{split}/{number}_disp.png", (disparity * 256).astype(np.uint16))
    write("in/camera.json", CITYSCAPES)
    cli("dataset", "stereo", "in", "-o", "fog", "--beta", 0.01, "--beta", 0.15)
    cli("remove", "fog/leftImg8bit_foggy", "--right", "fog/rightImg8bit_foggy", "-o", "mine")
    assert "Split: val" in cli("bench", "fog", "--method", "auto", "--method", "mine").out

    for view in ("left", "right"):
        assert summary("auto", view)["images"] == 4
        assert summary("auto", view)["psnr"] == summary("mine", view)["psnr"]
    thin, thick = (summary("input", "left", beta) for beta in ("0.01", "0.15"))
    assert thin["psnr"]["mean"] > thick["psnr"]["mean"]
    assert thick["psnr_visible"]["mean"] != thick["psnr"]["mean"]
    assert summary("clear pair", "left")["bad_matches"]["mean"] < thick["bad_matches"]["mean"]
    assert "The pair" in Path("report/tables.md").read_text()


def test_a_test_scene_among_the_training_pictures_is_found(cli, scene):
    save("train/other.png", picture(7))
    assert cli("bench", "set", "--method", "input", "--trained-on", "train").code == 0
    save("train/planted.jpg", cv2.resize(picture(2), (400, 150)), quality=60)
    result = cli("bench", "set", "--trained-on", "train")
    assert result.code == 1
    assert result.errors[0] == "unhaze: train/planted.jpg: shows the test scene set/clear/2.png"


def test_other_peoples_files_are_not_overwritten(cli):
    write("report/index.html", "mine")
    assert "would be overwritten" in cli("bench", "set").errors[0]
    assert Path("report/index.html").read_text() == "mine"


@pytest.fixture
def _hostile_report(cli):
    for name in ("clear/1.png", "hazy/1_1.png"):
        Path("set", name).rename(Path("set", name.replace("/", f"/{HOSTILE}\n\udcff")))
    Path("set").rename(HOSTILE)
    label = "*</script><b>" + HOSTILE.replace("=", "")
    assert cli("bench", HOSTILE, "--method", "dcp", "--method", f"{label}={HOSTILE}/hazy").code == 0
    return label


def test_names_stay_text_in_the_tables(_hostile_report):
    with Path("report/images.csv").open(encoding="utf-8") as file:
        assert {row["set"] for row in csv.DictReader(file)} == {"'" + HOSTILE.replace(";", ";'")}
    tokens = MarkdownIt().enable("table").parse(Path("report/tables.md").read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert {HOSTILE, _hostile_report} <= {child.content for child in inline}
    latex = Path("report/tables.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\}\$\%\&\#\textasciicircum{}\textasciitilde{}" in latex
    assert "\n{*}" in latex


def test_the_page_in_chromium(_hostile_report, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url.split(":")[0]))
    page.goto(Path("report/index.html").resolve().as_uri())
    assert page.locator("h2").first.text_content() == HOSTILE

    table = page.locator("table").first
    for descending in (True, False):
        table.get_by_role("button", name="PSNR").click()
        cells = table.locator("td:nth-child(2)").all_text_contents()
        scores = [float(cell.split()[0]) for cell in cells]
        assert scores == sorted(scores, reverse=descending)
    assert sorted(page.locator("svg g text").all_text_contents()) == ["dcp", "input", "levels"]

    after = page.locator(".after").first
    shown = after.get_attribute("src")
    page.select_option("[name=method]", label=_hostile_report)
    assert after.get_attribute("src") != shown
    assert HOSTILE in page.locator("figcaption").first.text_content()
    page.locator(".slider input").first.press("End")
    assert "100%" in page.locator(".slider").first.get_attribute("style")
    assert after.evaluate("image => image.decode().then(() => image.naturalWidth)") == 240
    assert set(requests) - {"data"} == {"file"}
