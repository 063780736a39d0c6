"""A static web server on this machine, which waits before each answer and counts what it is asked."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Traffic:
    """What a server has seen. A request's round is one more than the highest that was answered before it came."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests = self.connections = self.waiting = self.most_waiting = self.rounds = 0

    def wait(self, latency: float) -> None:
        with self.lock:
            self.requests += 1
            self.waiting += 1
            self.most_waiting = max(self.most_waiting, self.waiting)
            own = self.rounds + 1
        time.sleep(latency)
        with self.lock:
            self.waiting -= 1
            self.rounds = max(self.rounds, own)

    def __str__(self) -> str:
        return f"{self.requests:,} requests in {self.rounds} rounds, {self.most_waiting} at most at once, {self.connections} connections"


@contextmanager
def served(folder: Path, latency: float) -> Iterator[tuple[str, Traffic]]:
    traffic = Traffic()

    class Slow(SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def setup(self) -> None:
            with traffic.lock:
                traffic.connections += 1
            super().setup()

        def do_GET(self) -> None:
            traffic.wait(latency)
            super().do_GET()

        def log_message(self, *_: object) -> None:
            """Keep the table of results clean."""

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Slow, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", traffic
        server.shutdown()
