"""Moto's server, with the atomic conditional writes of S3 and DynamoDB. Runs in moto's Python.

Moto checks a condition and then writes, while other threads run, so two clients that race for
a state lock can both get it. Here those two services answer one request at a time.
"""

import re
import threading
from contextlib import nullcontext

from moto import server

_HOLDS_LOCKS = re.compile(r"/(s3|dynamodb)/aws4_request")
_turn = threading.Lock()


class AtomicApplication(server.DomainDispatcherApplication):
    def __call__(self, environ, start_response):
        with _turn if _HOLDS_LOCKS.search(environ.get("HTTP_AUTHORIZATION", "")) else nullcontext():
            return super().__call__(environ, start_response)


if __name__ == "__main__":
    server.DomainDispatcherApplication = AtomicApplication
    server.main()
