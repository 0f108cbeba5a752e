"""A proxy on loopback that speaks HTTP and SOCKS 5. Every name leads it to this machine."""

import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client, pending = self.request, b""
        first = client.recv(65536)
        if first.startswith(b"\5"):
            client.sendall(b"\5\0")
            asked = client.recv(512)
            host, port = asked[5:-2].decode(), int.from_bytes(asked[-2:])
            greeting = b"\5\0\0\1" + bytes(6)
        else:
            method, target, _ = first.decode("latin-1").split(" ", 2)
            if method == "CONNECT":
                target, greeting = f"//{target}", b"HTTP/1.1 200 OK\r\n\r\n"
            else:
                pending, greeting = first, b""
            host, port = urlsplit(target).hostname, urlsplit(target).port
        self.server.hosts.append(host)
        with socket.create_connection(("127.0.0.1", self.server.ports.get(port, port))) as server:
            client.sendall(greeting)
            server.sendall(pending)
            other = {client: server, server: client}
            while True:
                for ready in select.select(other, [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    """`ports` maps a port that is asked for to the one that is connected to."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.hosts, self.ports = [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up."""
