"""The real curl and wget show which of their options make a request that writes."""

import shlex
import shutil
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from guard import check
from tests.missing_tools import missing


class Recorder(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.methods.append(self.command)
        self.send_response(204)
        self.end_headers()

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = answer


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Recorder) as running:
        Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    "start",
    [
        "curl",
        "curl -I",
        "curl -d a=1",
        "curl -sSd a=1",
        "curl --data-urlencode a=1",
        "curl -F a=1",
        "curl -T a.txt",
        "curl -G -d a=1",
        "curl -G -d a=1 -X POST",
        "curl -X GET -d a=1",
        "curl -XPATCH",
        "curl --request OPTIONS",
        "wget -O-",
        "wget --spider",
        "wget -O- --post-file a.txt",
        "wget -O- --method PUT --body-data a",
        "wget -O- --method=head",
    ],
)
def test_a_request_is_listed_if_its_method_writes(server, tmp_path, start):
    program, *options = shlex.split(start)
    path = shutil.which(program) or missing(f"{program} is not installed")
    (tmp_path / "a.txt").write_text("a")
    host, server.methods = f"127.0.0.1:{server.server_port}", []
    argv = [path, *options, f"http://{host}/a"]
    subprocess.run(argv, cwd=tmp_path, env={"HOME": str(tmp_path)}, check=True, capture_output=True)
    [method] = server.methods
    listed = [act.target for act in check(f"{start} http://{host}/a", root=tmp_path).outward]
    assert listed == ([] if method in ("GET", "HEAD", "OPTIONS") else [host])
