import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import invoke


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--address http://127.0.0.1:9", "--cache .sweep-cache would vanish with the job"),
        ("--address http://127.0.0.1:9 --cache s3://b/c", "--out results would vanish with the job"),
        ("--address http://127.0.0.1:9/?token=x --cache /c --out /o", "must not hold a token"),
        ("--address 127.0.0.1:9 --in-process", "takes no --address"),
        ("--address local", "give auto, HOST:PORT or http://HOST:8265"),
        ("--detach", "--detach needs a Jobs address"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_work(lab, options, words):
    refusal = invoke("submit", lab.grid(x=[1]), *options.split())
    assert (refusal.exit_code, lab.log(), lab.out.exists()) == (2, [], False)
    assert words in refusal.stderr


def test_a_jobs_api_of_an_older_ray_is_named(lab):
    class OldRay(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"version": "4", "ray_version": "2.9.3"}).encode())

    with HTTPServer(("127.0.0.1", 0), OldRay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        output = lab.run(
            "logs",
            "job",
            "--address",
            f"http://127.0.0.1:{server.server_port}",
            env={"RAY_AUTH_TOKEN": "any"},
            expect=2,
        )
        server.shutdown()
    assert "version mismatch" in output
    assert "runs Ray 2.9.3" in output
