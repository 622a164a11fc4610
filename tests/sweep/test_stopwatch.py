"""What a cold timing counts. Work is measured in CPU time, which no load shortens."""

import json
import subprocess
import sys

import pytest

WORK = """
import functools, json, subprocess, sys, threading, time
from harness.sweep.execution.stopwatch import time_cold

def burn(seconds=0.2):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def threaded():
    threads = [threading.Thread(target=burn, args=(0.1,)) for _ in range(2)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

def in_subprocess():
    code = "import time\\nwhile time.process_time() < 0.2: pass"
    subprocess.run([sys.executable, "-S", "-c", code])

def importing():
    import slow_to_import

cached, asleep = functools.cache(burn), functools.partial(time.sleep, 0.5)
works = ("cached", "threaded", "in_subprocess", "importing", "asleep")
time_cold(cached)
print(json.dumps({name: time_cold(globals()[name]) for name in works}))
"""


@pytest.fixture(scope="module")
def timings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopwatch")
    (folder / "slow_to_import.py").write_text("import __main__\n__main__.burn(0.5)")
    return json.loads(subprocess.check_output([sys.executable, "-c", WORK], cwd=folder))


@pytest.mark.parametrize("work", ["cached", "threaded", "in_subprocess"])
def test_work_counts_wherever_it_is_done_and_waiting_for_it_does_not(timings, work):
    assert timings[work]["cpu"] >= 0.2
    assert timings[work]["idle"] < timings[work]["cpu"] / 2


def test_an_import_does_not_count_and_sleep_does(timings):
    assert timings["importing"]["cpu"] < 0.25
    assert timings["asleep"]["idle"] > 0.25 > timings["asleep"]["cpu"]
