"""The executor's side of the exchange with the policy: one request in flight, repeated if it is lost."""

import itertools
from collections.abc import Callable

from autohorizon_ros.control.faults import Fault

ATTEMPTS = 3  # requests in a row without an answer are a fault


class Conversation:
    def __init__(self, first_id: int, warn: Callable[[str], None]) -> None:
        self._ids, self._warn = itertools.count(first_id), warn
        self._pending: int | None = None
        self._deadline, self._attempts = 0.0, 0

    def next_id(self, now: float, due: bool, patience: float) -> int | None:
        """The id of a request to send now: because one is `due`, or because the last had no answer."""
        if self._pending is None:
            if not due:
                return None
            self._attempts = 0
        elif now <= self._deadline:
            return None
        elif self._attempts == ATTEMPTS:
            raise Fault(f"the policy is late: {ATTEMPTS} requests in a row had no answer in {patience:.1f} s")
        else:
            self._warn(f"no answer to request {self._pending} in {patience:.1f} s; asking again")
        self._pending, self._deadline, self._attempts = next(self._ids), now + patience, self._attempts + 1
        return self._pending

    def answered(self, request_id: int) -> bool:
        """Whether this is the reply that is awaited. It is so only once."""
        if awaited := request_id == self._pending:
            self.abandon()
        return awaited

    def abandon(self) -> None:
        self._pending = None
