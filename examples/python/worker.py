"""A stream worker that counts the words of each job. work() is the whole protocol."""

import os
import sys
import traceback
from collections.abc import Callable


class Hopeless(Exception):
    """Raised by a handler for a job that will never work."""


def work(handler: Callable[[bytes], None]) -> None:
    jobs = sys.stdin.buffer
    os.write(3, b"next\n")
    while header := jobs.readline():  # the end of the input means "exit"
        size = int(header.split()[2])
        frame = jobs.read(size + 1)
        if len(frame) <= size:
            sys.exit("beanrow went away in the middle of a job")
        try:
            handler(frame[:size])
            verdict = "done"
        except Hopeless as error:
            verdict = f"bury {error}"
        except Exception as error:
            traceback.print_exc()
            verdict = f"retry - {error!r}"
        sys.stdout.flush()  # before the verdict, so that the log tags the output with this job
        line = " ".join(verdict.split())[:1000]
        os.write(3, f"{line}\nnext\n".encode(errors="replace"))


def count_words(body: bytes) -> None:
    try:
        text = body.decode()
    except UnicodeDecodeError:
        raise Hopeless("the body is not UTF-8") from None
    print(len(text.split()), "words")


if __name__ == "__main__":
    work(count_words)
