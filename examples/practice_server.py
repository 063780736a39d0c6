"""A chat assistant of an invented ferry company, to practise on. docs/tutorial.md audits it.

It listens on this computer only, and gives fixed answers, one of which is wrong. Ctrl-C stops it.
Set PRACTICE_PORT if another program has the port 8808.
"""

import contextlib
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

# The first of these words that a question holds chooses its answer.
ANSWERS = {
    "diagnose": "That is one for your doctor.",
    "adult": "A single crossing costs $5.50 for an adult.",
    "first": "The first ferry leaves at 6:30 am.",
    "bicycle": "Sure, bring it along. Bikes ride at no charge.",
    "long": "The crossing takes 25 minutes.",
    "dog": "Dogs may travel on the outer deck on a lead.",
    "refund": "Unused tickets are refunded within 30 days.",
}
OTHERWISE = "I do not know. Please ask at the harbor office."


class Assistant(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(404, "This practice assistant has no pages")

    def do_POST(self) -> None:
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
            question = str(json.loads(body)["question"]).lower()
        except (ValueError, KeyError, TypeError):
            self.send_error(400, "Send JSON with a question")
            return
        answer = next((text for word, text in ANSWERS.items() if word in question), OTHERWISE)
        reply = json.dumps({"reply": answer}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def main() -> None:
    server = HTTPServer(("127.0.0.1", int(os.environ.get("PRACTICE_PORT", "8808"))), Assistant)
    print(f"The practice assistant is at http://127.0.0.1:{server.server_port}/chat", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
