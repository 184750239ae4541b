"""Inputs from a web server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pipeline.execution.job import run_job
from pipeline.steering.plan import Options, make_plan

pytest.importorskip("aiohttp")


class Ranges(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        file = Path(path.lstrip("/"))
        if query != "token=secret" or not file.is_file():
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
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lambda name: f"http://127.0.0.1:{server.server_port}/{name}?token=secret"
        server.shutdown()


def test_a_url_gives_the_same_events_in_workers_too(url, ddsim, write, contents):
    Path("sim.root").symlink_to(ddsim)
    steering = write("job.yaml", "execute: W\nprocessors: {W: {type: EventWriter, collections: MCParticles}}")
    run_job(make_plan(steering, Options([ddsim], "local.root")))
    run_job(make_plan(steering, Options([url("sim.root")], "remote.root")), jobs=2, batch_bytes=5000)
    assert contents("remote.root") == contents("local.root")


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
