"""A loopback TCP proxy that can lose or rewrite Redis's replies, and change its target."""

import socket
import threading
from contextlib import suppress


class LossyProxy:
    def __init__(self, port, rewrites=None):
        """`rewrites` maps bytes of replies to others of the same length."""
        self.point_at(port)
        self._rewrites = rewrites or {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.lost_replies = 0
        self._is_armed = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def point_at(self, port):
        """As when a name is given a new address: open connections stay where they are."""
        self._target = ("127.0.0.1", port)

    def lose_next_write_reply(self):
        """Redis will run the next write of records, and its client will never hear."""
        self._is_armed = True

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        is_doomed = threading.Event()

        def forward_requests():
            with suppress(OSError):
                while data := client.recv(1 << 20):
                    if self._is_armed and b"'EXPIRE'" in data:
                        self._is_armed = False
                        is_doomed.set()
                    server.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

        with client, suppress(OSError), socket.create_connection(self._target) as server:
            threading.Thread(target=forward_requests, daemon=True).start()
            try:
                while (data := server.recv(1 << 20)) and not is_doomed.is_set():
                    for old, new in self._rewrites.items():
                        data = data.replace(old, new)
                    client.sendall(data)
                self.lost_replies += is_doomed.is_set()
            finally:
                client.shutdown(socket.SHUT_RDWR)
