"""Servers that speak as openpi's and XPolicyLab's do. Their policy turns the first joint by 0.005 rad a row."""

import threading
from contextlib import contextmanager, suppress

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

PARTS = [f"{arm}_{part}_joint_state" for arm in ("left", "right") for part in ("arm", "ee")]


def rows_from(state):
    return (state + np.outer(0.005 * np.arange(1, 51), np.eye(len(state))[0])).astype(np.float32)


class Stock:
    """Like ALOHA's transforms, it takes `images` with colours first. It stops answering while `blocked` is set."""

    MARK, TYPE = b"__ndarray__", b"dtype"

    def __init__(self):
        self.requests, self.blocked, self._clients = [], False, []

    @contextmanager
    def listening(self, port=0):
        with serve(self._talk, "127.0.0.1", port, max_size=None) as server:
            self.port = server.socket.getsockname()[1]
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"ws://127.0.0.1:{self.port}"
            finally:
                for client in self._clients:
                    client.close()

    def _talk(self, client):
        self._clients.append(client)
        with suppress(ConnectionClosed):
            self._greet(client)
            for frame in client:
                self.requests.append(request := msgpack.unpackb(frame, object_hook=self._decode))
                if not self.blocked:
                    reply = self._reply(request)
                    client.send(reply if isinstance(reply, str) else msgpack.packb(reply, default=self._encode))

    def _greet(self, client):
        client.send(msgpack.packb({"reset_pose": [0, -1.5, 1.5]}))

    def _reply(self, request):
        if request.get("images", {}).get("cam_high", np.empty(0)).shape[0] != 3:
            return "Traceback (most recent call last):\n  File ...\nKeyError: 'images'\n"
        return {"actions": rows_from(request["state"]), "server_timing": {"infer_ms": 1.0}}

    def _encode(self, array):
        return {self.MARK: True, b"data": array.tobytes(), self.TYPE: array.dtype.str, b"shape": array.shape}

    def _decode(self, fields):
        if self.MARK not in fields:
            return fields
        return np.ndarray(fields[b"shape"], fields[self.TYPE], fields[b"data"])


class XPolicyLab(Stock):
    MARK, TYPE = b"nd", b"type"

    def __init__(self, modes=("default", "rtc", "paint", "autohorizon"), **block):
        super().__init__()
        self._modes = modes
        self._block = {"execution_steps": 12, "attention_step": 3, "method": "bidir", "forward_horizon": 12} | block
        self._block.setdefault("upstream_commit", "c7504f1" + "0" * 33)

    def _greet(self, client):
        pass

    def _reply(self, request):
        kind, payload = request["message_type"], {"ok": True, "capabilities": {"sampling_modes": self._modes}}
        if kind == "infer":
            state = np.concatenate([request["payload"]["observation"]["state"][part] for part in PARTS])
            steps = [dict(zip(PARTS, np.split(row, [6, 7, 13]), strict=True)) for row in rows_from(state)]
            payload = {"actions": steps, "autohorizon": self._block}
        answer = "hello_ack" if kind == "hello" else f"{kind}_result"
        return {"message_type": answer, "message_id": request["message_id"], "payload": payload}
