"""Whether a head that has gone quiet is dead, or only out of reach for now."""

import socket
import sys
import time
from urllib.parse import urlsplit

from harness.sweep.errors import ConnectionLostError, SweepError

ANSWER_SECONDS = 5
PATIENCE_SECONDS = 120.0
_RETRY_SECONDS = 1.0


class Head:
    def __init__(self, address: str, wait: float) -> None:
        """The address has its port, and `wait` is `cluster.wait`."""
        parts = urlsplit(address if "://" in address else f"//{address}")
        self._endpoint = parts.hostname, parts.port
        self._patience = wait or PATIENCE_SECONDS
        self._is_cut_off = False

    def is_within_reach(self, silence: float) -> bool:
        """It raises if the head refuses the connection, or if its `silence` has been too long."""
        try:
            socket.create_connection(self._endpoint, ANSWER_SECONDS).close()
        except ConnectionRefusedError:
            raise ConnectionLostError("the cluster's head was lost") from None
        except OSError as error:
            cause = error.strerror or error
            if silence > self._patience:
                raise SweepError(
                    f"the cluster's head was out of reach for {self._patience:.0f} s ({cause})"
                ) from None
            if not self._is_cut_off:
                trying = f"trying for up to {self._patience:.0f} s"
                print(f"The cluster's head is out of reach ({cause}); {trying}.", file=sys.stderr)
            self._is_cut_off = True
            time.sleep(_RETRY_SECONDS)
            return False
        self._is_cut_off = False
        return True
