"""The worker's side of ifo/sim/workers.py. It serves over its standard streams, and ends when they close."""

import os
import pickle
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if sys.platform != "win32":
        os.nice(10)  # the learner goes first, since they all wait for its next policy
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # PyBullet prints there
    sys.path[:] = pickle.load(requests)

    def deliver(message: bytes) -> None:
        replies.write(message)
        replies.flush()

    # A rollout overfills the pipe, and the next should not wait until it is read.
    postman, held = ThreadPoolExecutor(1), None
    reply: tuple[object, str | None]
    while True:
        try:
            method, arguments = pickle.load(requests)
            if held is None:
                held, result = method(*arguments), None
            else:
                result = method(held, *arguments)
            reply = (result, None)
        except EOFError:
            return
        except Exception:
            reply = (None, traceback.format_exc())
        postman.submit(deliver, pickle.dumps(reply, protocol=pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    try:
        serve()
    finally:
        os._exit(0)  # the parent is gone, and a broken pipe has nobody to be reported to
