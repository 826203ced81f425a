"""The report in headless Chromium, used through its keys and buttons."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import gpuvar
from gpuvar.io.writing.results import read_table, write
from gpuvar.models.general.model import load_model

pytestmark = pytest.mark.slow

TABS = ("overview", "scores", "gallery", "table")


class Page:
    def __init__(self, driver, path):
        self.driver, self.folder = driver, Path(path).resolve().parent
        driver.get(Path(path).resolve().as_uri())
        where = {"behavior": "allow", "downloadPath": str(self.folder)}
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", where)

    def __call__(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return Array.from(document.querySelectorAll(arguments[0]), e => e.textContent)"
        return self.driver.execute_script(script, selector)

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def search(self, text):
        self("#search").clear()
        self("#search").send_keys(text + webdriver.Keys.ENTER)

    def picture(self, selector):
        return self.driver.execute_script("return arguments[0].toDataURL()", self(selector))

    @property
    def period(self):
        return float(self("#period").get_property("value"))

    def save(self):
        path = self.folder / "reviewed-labels.csv"
        self("#save").click()
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return read_table(path)


@pytest.fixture
def open_page(chromium):
    yield lambda path: Page(chromium, path)
    chromium.execute_script("localStorage.clear(); unsaved = false")
    # Errors, and whatever the page's policy had to block, are logged.
    assert chromium.get_log("browser") == []


def test_filter_and_sort(run, open_page):
    run("report result.parquet curves.parquet -o r.html")
    page, rows = open_page("r.html"), pq.read_table("result.parquet").to_pylist()
    page("#tab-table").click()
    page.search("period > 1 group=ceph")
    wanted = [row for row in rows if row["group"] == "CEPH" and (row["period"] or 0) > 1]
    assert page.texts("#table td:first-child") == [str(row["source_id"]) for row in wanted] != []
    for _ in range(2):
        page(f"#table th:nth-child({1 + _index(page, 'period')})").click()
    wanted.sort(key=lambda row: -row["period"])
    assert page.texts("#table td:first-child") == [str(row["source_id"]) for row in wanted]
    page.search("nothing like this")
    assert page("#page").text == "No stars"


def _index(page, column):
    return [name.split()[0] for name in page.texts("#table th")].index(column)


def test_a_count_and_a_box_in_a_diagram_filter(run, open_page):
    run("report result.parquet curves.parquet -o r.html")
    page = open_page("r.html")
    group, _, count = page.texts(".count:first-child span")[:3]
    page(".count").click()
    assert page("#matches").text == f"{count} of 45 stars" and group in page("#chips").text
    page("#chips button").click()
    canvas = page("#diagrams canvas")
    width, height = (canvas.size[side] // 2 - 2 for side in ("width", "height"))
    drag = webdriver.ActionChains(page.driver, 0).move_to_element_with_offset(canvas, 0, -height)
    drag.click_and_hold().move_to_element_with_offset(canvas, width, height).release().perform()
    page("#tab-table").click()
    periods = page.texts(f"#table td:nth-child({1 + _index(page, 'period')})")
    known = np.sort(pq.read_table("result.parquet")["period"].drop_null())
    assert 0 < len(periods) < len(known)
    assert sorted(map(float, periods)) == pytest.approx(known[-len(periods) :], rel=1e-6)


def test_refold_relabel_save_and_train(run, open_page):
    run("report result.parquet curves.parquet -o r.html")
    page, rows = open_page("r.html"), pq.read_table("result.parquet").to_pylist()
    page("#tab-gallery").click()
    period, first = rows[0]["period"], page.picture("#fold")
    assert page.period == pytest.approx(period, rel=1e-9)
    page.press("h")
    assert page.period == pytest.approx(period / 2) and page.picture("#fold") != first
    page.press("d")
    assert page.picture("#fold") == first
    page.press("c")
    assert page.period != pytest.approx(period, rel=1e-6)
    page.press("rd3" + "a9" + webdriver.Keys.LEFT + "u")
    assert page("#tally").text == "2 reviewed"

    page.driver.execute_script("unsaved = false")
    page = open_page("r.html")  # The labels outlast the page.
    page("#accept").click()
    saved = page.save().to_pylist()
    assert saved[0] == {
        "source_id": 0,
        "group": "ECL",
        "period": pytest.approx(2 * period),
        "label_origin": "review",
    }
    assert [row["label_origin"] for row in saved] == ["review"] * 2 + ["model"] * 43
    assert [row["group"] for row in saved[1:]] == [row["group"] for row in rows[1:]]
    run("train curves.parquet --labels reviewed-labels.csv -o mine")
    stars = load_model("mine").training["real"]
    assert stars["fitted"] + stars["held_back"] == 45


def test_a_cell_of_the_confusion_matrix_shows_its_stars_and_splits_are_kept(run, open_page):
    labels = {"source_id": [0, 2, 11, 5], "group": ["M", "ECL", "ECL", "RRAB"]}
    write([pa.table(labels | {"split": ["test"] * 3 + ["train"]})], "few.csv")
    # The true groups stand in for the model's, so that a refit cannot change the counts.
    result, truth = read_table("result.parquet"), read_table("labels.parquet")
    place = result.column_names.index("group")
    write([result.set_column(place, result.field(place), truth["group"])], "result.parquet")
    run("report result.parquet curves.parquet --labels few.csv -o r.html")
    page = open_page("r.html")
    page("#tab-scores").click()
    assert "66.7% of 3 stars" in page("#scores h2").text
    page("#scores tr:last-child td.cell").click()
    assert page.texts(".tile > :first-child") == ["0"]
    page.press("a")
    page("#chips button").click()
    page.press("j7")
    saved = page.save().select(["source_id", "group", "split"]).to_pylist()
    assert [tuple(row.values()) for row in saved] == [
        (0, "CEPH", "test"),
        (1, "RRC/RRD", "train"),
        (2, "ECL", "test"),
        (5, "RRAB", "train"),
        (11, "ECL", "test"),
    ]


def test_text_from_files_stays_text(made, tmp_path, open_page):
    markup = "</script><!--<img src=x onerror=document.title=1>&amp;${x}$data"
    ids = [markup, "=1+1", "'@a", 'a,"b"', "007", "9007199254740993", "__proto__", "é\u2028星"]
    curves = gpuvar.read(made / "curves.parquet").take(range(len(ids)))
    curves = replace(curves, stars=pa.table({"source_id": ids}), band_names=(markup,))
    result = gpuvar.classify(curves).drop_columns("reason")
    path = tmp_path / "<i>&lt;.parquet"
    write([result.append_column("reason", [[markup] * len(ids)])], path)
    labels = {"source_id": ids, "group": ["=<i>"] * len(ids), "period": [1.0] * len(ids)}
    gpuvar.write_report(path, curves, tmp_path / "r.html", labels=labels)

    page = open_page(tmp_path / "r.html")
    for tab in TABS:
        page(f"#tab-{tab}").click()
        assert page.texts("img, i") == []
    assert page.texts("#table td:first-child") == ids
    assert page.texts("#star-reason") == [markup] and markup in page.texts("#star-facts")[0]
    assert page.driver.title.startswith(path.name)
    saved = page.save()
    assert saved.select(["source_id", "group", "period"]).to_pydict() == labels
    text = (tmp_path / "reviewed-labels.csv").read_text()
    assert '"=' not in text and '"\'=1+1"' in text


@pytest.mark.parametrize(
    ("command", "first_class"),
    [
        ("classify --model lpv", "LPV_I"),
        ("classify --model asassn", "CEPH"),
        ("periods --method gls --peaks 2", "CEPH"),
    ],
)
def test_other_results(run, open_page, command, first_class):
    run(f"{command} curves.parquet -o other.csv")
    run("report other.csv curves.parquet --labels labels.parquet -o r.html")
    page = open_page("r.html")
    for tab in TABS:
        page(f"#tab-{tab}").click()
    assert "right" in page.texts("#scores h2")[0] and len(page.texts("#table tr")) == 46
    page.press("1")
    assert page.save()["group"][0].as_py() == first_class


def test_labels_do_not_come_back_for_other_stars_with_the_same_ids(tmp_path, open_page):
    for seed in (1, 2):
        curves, _ = gpuvar.simulate(3, 60, seed)
        gpuvar.write_report(gpuvar.classify(curves), curves, tmp_path / "r.html")
        page = open_page(tmp_path / "r.html")
        assert page("#tally").text == "0 reviewed"
        page("#tab-gallery").click()
        page.press("1")
        assert page("#tally").text == "1 reviewed"
        page.driver.execute_script("unsaved = false")
