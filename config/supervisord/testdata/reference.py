"""Prints, as JSON, how supervisord itself reads each file that is named: its processes in start order, or null."""
import json
import shlex
import sys

from supervisor.datatypes import Automatic, RestartUnconditionally, RestartWhenExitUnexpected
from supervisor.options import ProcessGroupConfig, ServerOptions


def log(process, stream):
    path = getattr(process, stream + "_logfile")
    if path is Automatic:
        return {"Path": ""}
    if path is None or path.startswith("/dev/"):
        return {"Path": path or "/dev/null"}
    return {
        "Path": path,
        "MaxSize": getattr(process, stream + "_logfile_maxbytes"),
        "Backups": getattr(process, stream + "_logfile_backups"),
    }


def describe(group, process):
    restart = {RestartUnconditionally: "always", RestartWhenExitUnexpected: "unexpected", False: "never"}
    env = {"SUPERVISOR_ENABLED": "1", "SUPERVISOR_GROUP_NAME": group.name, "SUPERVISOR_PROCESS_NAME": process.name}
    return {
        "Name": group.name + ":" + process.name,
        "Order": [group.priority, process.priority],
        "Command": shlex.split(process.command),
        "Directory": process.directory or "",
        "Env": {**env, **process.environment},
        "Umask": process.umask,
        "Autostart": process.autostart,
        "Autorestart": restart[process.autorestart],
        "Expected": process.exitcodes or None,
        "Startsecs": process.startsecs,
        "Stopsecs": process.stopwaitsecs,
        "Signal": int(process.stopsignal),
        "Stdout": log(process, "stdout"),
        "Stderr": log(process, "stdout" if process.redirect_stderr else "stderr"),
    }


def read(path):
    options = ServerOptions()
    options.configfile = path
    options.here = path.rpartition("/")[0]
    try:
        groups = options.read_config(path).process_group_configs
        programs = [group for group in groups if type(group) is ProcessGroupConfig]  # no event listeners
        return [describe(group, process) for group in programs for process in group.process_configs]
    except ValueError:
        return None


json.dump([read(path) for path in sys.argv[1:]], sys.stdout)
