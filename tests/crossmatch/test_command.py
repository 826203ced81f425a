"""`gpuvar crossmatch`, with a server on this machine that answers as CDS's API says."""

import io
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table, hstack
from typer.testing import CliRunner

import gpuvar
from gpuvar.cli import app
from gpuvar.matching import cds

SKY = {"RAJ2000": [10.0, 20.0 + 7 / 3600], "DEJ2000": [0.0, 0.0]}
VIZIER = {
    "I/355/gaiadr3": {
        "source_id": [2**62, 7],
        "Plx": [2.0, 1.0],
        "e_Plx": [0.01, 0.01],
        "BP-RP": [0.8, 3.0],
    },
    "I/352/gedr3dis": {"rgeo": [490.0, 990.0]},
    "II/246/out": {"Jmag": [10.0, 8.0], "Kmag": [9.5, 6.5], "Qfl": ["AAA", "AAA"]},
    "II/328/allwise": {"W1mag": [9.4, 6.3], "W2mag": [9.4, 6.0], "qph": ["AAUU", "AUUU"]},
}
REFUSAL = (
    b'<?xml version="1.0"?><VOTABLE version="1.3"><RESOURCE type="results">'
    b'<INFO name="QUERY_STATUS" value="ERROR">Too many jobs</INFO></RESOURCE></VOTABLE>'
)


class XMatch(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, "\n".join(VIZIER).encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
        )
        asked = {
            p.get_param("name", header="content-disposition"): p.get_payload()
            for p in form.get_payload()
        }
        self.server.requests.append(asked)
        if self.server.failure:
            return self.answer(*self.server.failure)
        upload = Table.read(asked["cat1"], format="ascii.csv")
        entries = Table(SKY | VIZIER[asked["cat2"].removeprefix("vizier:")])
        wanted = SkyCoord(upload[asked["colRA1"]], upload[asked["colDec1"]], unit="deg")
        nearest, apart, _ = wanted.match_to_catalog_sky(SkyCoord(*SKY.values(), unit="deg"))
        matches = hstack([Table({"angDist": apart.arcsec}), upload, entries[nearest]])
        matches[apart.arcsec <= float(asked["distMaxArcsec"])].write(
            file := io.BytesIO(), format="votable"
        )
        self.answer(200, file.getvalue())

    def answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with HTTPServer(("127.0.0.1", 0), XMatch) as server:
        server.requests, server.failure = [], None
        server.options = f"--cds --cds-url http://127.0.0.1:{server.server_port}/sync"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "positions.csv").write_text("name,ra,dec\nsecret,10,0\nb,20,0\nc,30,0\nd,,\n")
    return lambda options: CliRunner().invoke(app, f"crossmatch {options} -o stars.parquet")


def test_cds_gets_positions_alone_and_its_answers_are_joined(server, run, monkeypatch):
    monkeypatch.setattr(cds, "UPLOAD_ROWS", 2)
    done = run(f"positions.csv --table {server.options}")
    assert done.exit_code == 0, done.exception
    stars = pq.read_table("stars.parquet").to_pydict()
    assert stars["source_id"] == ["secret", "b", "c", "d"]
    assert stars["bp_rp"] == [0.8, None, None, None]
    assert stars["j_k"] == [0.5, 1.5, None, None]
    assert stars["w1_w2"] == [0, None, None, None]
    assert stars["distance"][0] == 490
    assert len(server.requests) == 8
    assert all(r["request"] == "xmatch" and "secret" not in r["cat1"] for r in server.requests)


@pytest.mark.parametrize(
    ("failure", "message"),
    [((400, REFUSAL), "Too many jobs"), ((403, b""), "banned"), ((200, b"<html>"), "Gaia DR3")],
)
def test_a_failing_service_gives_one_line_and_no_file(server, run, tmp_path, failure, message):
    server.failure = failure
    error = run(f"positions.csv --table {server.options}").exception
    assert isinstance(error, gpuvar.GpuvarError) and message in str(error)
    assert not (tmp_path / "stars.parquet").exists()


def test_local_tables_are_joined_to_light_curves_and_serve_as_stars(run, tmp_path):
    curves = gpuvar.LightCurves.from_arrays(
        [np.arange(20.0)] * 2, [np.sin(np.arange(20))] * 2, ids=["c", "b"]
    )
    pq.write_table(curves.to_table(), "curves.parquet")
    (tmp_path / "2mass.csv").write_text("ra,dec,j_m,k_m,parallax\n20,0.001,9,8,-0.1\n")
    done = run("curves.parquet --stars 2mass.csv --stars positions.csv")
    assert "2 a position, 0 BP-RP, 1 J-Ks" in done.output
    again = gpuvar.classify(curves, "stars.parquet")
    assert (
        again["w_jk"].to_pylist()
        == pq.read_table("stars.parquet")["w_jk"].to_pylist()
        != [None] * 2
    )
    assert "nothing to match" in str(run("curves.parquet").exception)


def test_an_answer_from_irsa_has_a_row_for_each_input(run, tmp_path):
    rows = "1,10,0,J1,10.0001,0,8\n2,10.0002,0,J1,10.0001,0,8\n3,50,0,,,,\n"
    (tmp_path / "irsa.csv").write_text(f"cntr_01,ra_01,dec_01,designation,ra,dec,w1mpro\n{rows}")
    assert run("irsa.csv --table --stars irsa.csv").exit_code == 0
    stars = pq.read_table("stars.parquet").to_pydict()
    assert [str(name) for name in stars["source_id"]] == ["1", "2", "3"]
    assert (stars["ra"], stars["w1_mag"]) == ([10, 10.0002, 50], [8, 8, None])
