"""Inputs from a web server on loopback."""

import threading
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from pipeline import Batch, Collection, MakairaError
from pipeline.execution.job import run_job
from pipeline.io import remote
from pipeline.io.inputs import open_input
from pipeline.io.locations import as_url
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan

pytest.importorskip("aiohttp")

LOGIN = b"anna:sec/ret?sec#ret@sec::ret"


class Ranges(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        file = Path(path.lstrip("/"))
        self.server.requests.append(self.headers["Range"])
        if not self.server.knows_ranges:
            del self.headers["Range"]
        is_known = query == "token=secret" or self.headers["Authorization"] == f"Basic {b64encode(LOGIN).decode()}"
        if not is_known or not file.is_file():
            return self.send_error(403)
        content = file.read_bytes()
        first, last = (self.headers["Range"] or f"0-{len(content)}").removeprefix("bytes=").split("-")
        part = content[int(first) : int(last) + 1]
        self.send_response(206 if self.headers["Range"] else 200)
        self.send_header("Content-Length", str(len(part)))
        self.send_header("ETag", str(file.stat().st_mtime_ns))
        self.end_headers()
        return part

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as started:
        started.requests, started.knows_ranges = [], True
        threading.Thread(target=started.serve_forever, args=[0.01]).start()
        yield started
        started.shutdown()


@pytest.fixture
def url(server):
    def address(name, login="", query="?token=secret"):
        return f"http://{login}127.0.0.1:{server.server_port}/{name}{query}"

    return address


def test_a_url_gives_the_same_events_in_workers_too(url, ddsim, write, contents):
    Path("sim.root").symlink_to(ddsim)
    steering = write("job.yaml", "execute: W\nprocessors: {W: {type: EventWriter, collections: MCParticles}}")
    run_job(make_plan(steering, Options([ddsim], "local.root")))
    run_job(make_plan(steering, Options([url("sim.root")], "remote.root")), jobs=2, batch_bytes=5000)
    assert contents("remote.root") == contents("local.root")


@pytest.mark.parametrize("sample", ["tests/data/ddsim_small.edm4hep.root", "steering/data/example.edm4hep.root"])
@pytest.mark.parametrize(("knows_ranges", "most"), [(True, 15), (False, 4)])
def test_a_file_takes_few_requests(server, url, checkout, copying, contents, sample, knows_ranges, most):
    Path("in.root").symlink_to(checkout / sample)
    server.knows_ranges = knows_ranges
    run_job(make_plan(copying, Options([url("in.root")], "out.root")))
    assert contents("out.root") == contents("in.root")
    assert len(server.requests) <= most


def test_of_a_large_file_only_what_is_used_is_fetched(server, url, save, monkeypatch):
    monkeypatch.setattr(remote, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(remote, "KEPT_BLOCKS", 8)
    values = np.random.default_rng(0).random((3, 3, 20_000), np.float32)
    columns = [{"energy": energy, "time": time, "energyError": error} for energy, time, error in values]
    hits = [Collection.of("CalorimeterHit", np.array([0, 5, 20_000]), given) for given in columns]
    size = Path(save("in.root", Batch.of(dict(zip("ABC", hits, strict=True))))).stat().st_size
    with closing(open_input(as_url(url("in.root")))) as file:
        opening, stored = len(server.requests), file.read(0, 2).stored("B")
        np.testing.assert_array_equal([stored[member] for member in columns[1]], values[1])
    spans = [request.removeprefix("bytes=").split("-") for request in server.requests if request]
    assert sum(int(last) - int(first) for first, last in spans) < size / 2
    assert len(server.requests) - opening <= 3


@pytest.mark.parametrize("login", ["anna:sec?ret", "anna:sec/ret", "anna:sec#ret", "anna:12/ret", "anna:s@sec/ret"])
def test_a_password_of_unclear_length_is_neither_shown_nor_sent(makaira, copying, server, url, write, login):
    address = url("in.root", f"{login}@")
    for given in (address, write("files.txt", address), f"simplecache::{address}"):
        outcome = makaira("run", copying, "--input", given, code=2)
        assert "write / ? # @ : as %2F" in outcome.err
        assert not [word for word in ("anna", "sec", "ret") if word in outcome.out + outcome.err]
    assert not server.requests


def test_an_escaped_password_opens_the_file_and_stays_secret(makaira, copying, toy, url, contents):
    login = "anna:sec%2Fret%3Fsec%23ret%40sec%3A%3Aret@"
    job = "run", copying, "--output", "out.root", "--report", "out.json", "--log-level", "debug", "--input"
    failed = makaira(*job, url("lost.root", login, "?key=se'c ret#sec"), code=1)
    assert "/lost.root: cannot be fetched or read: 403" in failed.err
    ended = makaira(*job, url(toy(), login, "#ret%"))
    assert contents("out.root") == contents("in.root")
    said = "".join(
        [*failed[1:], *ended[1:], Path("out.json").read_text(), makaira("dump", "out.root", "--steering").out]
    )
    assert not [word for word in ("anna", "sec%", "ret%", "key=", "ret#") if word in said]


@pytest.mark.parametrize("login", ["anna:sec%2Fret@", "anna:sec/r?e@t@"])
def test_a_url_in_the_wrong_place_keeps_its_secrets(makaira, copying, url, login):
    address = url("in.root", login, "?key=sec")
    for words in (
        ["run", copying, "--set", f"srcc={address}", "--report", "out.json"],
        ["run", copying, "--set", address],
        ["run", copying, address],
        ["run", copying, "--seed", address],
        ["run", address],
        ["status", address],
        [address],
    ):
        said = makaira(*words, code=2).err + Path("out.json").read_text()
        assert not [word for word in ("anna", "sec%", "sec/", "=sec") if word in said], said


def test_dump_takes_a_url(makaira, toy, url):
    said = makaira("dump", url(toy())).out
    assert "/in.root: 8 events" in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://anna:p@ss@data.example/a.root", "https://data.example/a.root"),
        ("https://data.example/run@2/a.root?mail=a@b.example&sig=x/y", "https://data.example/run@2/a.root"),
        ("https://[::1]:8443/a.root#token", "https://[::1]:8443/a.root"),
        ("root://anna@eos.example:1094//a#1.root?authz=x", "root://eos.example:1094//a#1.root"),
        ("s3://bucket/run@2/a.root", "s3://bucket/run@2/a.root"),
        ("zip://a.root::https://anna:p@data.example/all.zip?t=1", "zip://a.root::https://data.example/all.zip"),
        ("https://to/ken@data.example/a.root", None),
        ("https://data.example/a.root?token=to::ken", None),
    ],
)
def test_what_is_shown_of_a_url(address, shown):
    if shown:
        assert str(as_url(address)) == shown
    else:
        with pytest.raises(MakairaError, match="unclear where a password or token ends"):
            as_url(address)


def test_a_production_from_urls_keeps_their_tokens_to_itself(makaira, job, url, write, toy, assert_complete):
    Path("in/b.root").rename("b.root")
    job = (*job[:3], write("files.txt", "\n".join(url(f"in/{name}.root") for name in "abc")), *job[4:])
    failed = makaira(*job, "--retries", 1, code=1)
    assert "in/b.root: cannot be fetched or read: 403" in failed.out
    assert "b was tried again" in failed.err
    assert "secret" not in failed.out + failed.err + Path("out/reports/b.json").read_text()
    Path("b.root").rename("in/b.root")
    toy("in/a.root")
    assert "2 of 3 tasks" in makaira(*job).err
    assert_complete()
    assert "secret" not in makaira("dump", "out/a.out.root", "--steering").out
    assert not [path for path in Path("out").rglob("*.*") if path.is_file() and b"secret" in path.read_bytes()]
