"""The line to `gpuwhy try`. src/capture/trial/agents.cpp is its other end."""

from __future__ import annotations

import json
import os
import socket
from typing import Any


class Link:
    """A trial that has lost gpuwhy has no reason to go on, so then its process ends."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address
        self._socket: socket.socket | None = None
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None

    def send(self, report: dict[str, Any]) -> socket.socket:
        line = json.dumps(report, ensure_ascii=False).encode(errors="replace") + b"\n"
        try:
            if self._socket is None:
                self._socket = socket.socket(socket.AF_UNIX)
                self._socket.settimeout(None)
                self._socket.connect(self._address)
            self._socket.sendall(line)
        except OSError:
            os._exit(1)
        return self._socket

    def ask(self, report: dict[str, Any]) -> int:
        """How many more steps to time; 0 to run on untimed. When there are enough, gpuwhy ends the process instead."""
        answer = self.send({**report, "waits": True}).recv(32)
        if not answer:
            os._exit(1)
        return int(answer)
