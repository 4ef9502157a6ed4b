"""Run the real supervisorctl for each line of input, without the cost of starting Python each time."""

import contextlib
import importlib
import io
import json
import sys

supervisorctl = importlib.import_module("supervisor.supervisorctl")

for line in sys.stdin:
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    try:
        with contextlib.redirect_stdout(output):
            supervisorctl.main(["-c", "supervisord.conf", *line.split()])
    except SystemExit as end:
        output.seek(0)
        print(json.dumps({"stdout": output.read(), "code": end.code}), flush=True)
