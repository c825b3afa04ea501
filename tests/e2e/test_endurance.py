"""Many clients check every answer while models come and go, and other clients are killed.

ONED_SOAK_SECONDS makes it longer. From a minute on, it also requires that the daemon levels off.
"""

import json
import os
import random
import subprocess
import time

from programs import BUILD, wait_for
from serving import accumulator, affine

SECONDS = float(os.environ.get("ONED_SOAK_SECONDS", "4"))
GAUGES = ("process_resident_memory_bytes", "process_threads", "process_open_fds")


def test_no_answer_is_wrong_or_lost(server):
    def start(model, clients, *modes):
        words = [BUILD / "tests/bin/serving_load", model, str(clients), str(SECONDS), *modes]
        return subprocess.Popen(
            words, env=server.user.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def load_next(name, *flags):
        version = max(map(int, server.listed().get(name, {"versions": [0]})["versions"])) + 1
        server.load(name, affine(version), *flags)

    def swap_stream():
        server.load(
            "stream", accumulator(), "--feed_back", "sum=old", "--sequence_idle_seconds", "20"
        )

    def come_and_go():
        server.user.onecc("model", "unload", "visitor")
        load_next("visitor")

    def kill_a_client():
        with start("plain", 4, "checked", "shared") as victim:
            time.sleep(choice.uniform(0, 0.3))
            victim.kill()

    changes = [
        lambda: load_next("plain", "--priority", choice.choice(["high", "low"])),
        lambda: load_next("batched", "--max_batch", "8", "--batch_delay_ms", "1"),
        swap_stream,
        come_and_go,
    ]
    choice = random.Random(1)
    load_next("visitor")
    for change in changes:
        change()
    descriptors = server.metric("process_open_fds")
    clients = {
        "plain": start("plain", 16, "checked"),
        "shared": start("plain", 16, "checked", "shared"),
        "batched": start("batched", 16, "checked"),
        "stream": start("stream", 15, "stream"),
        "visitor": start("visitor", 1, "checked"),
    }
    clients["visitor"].stderr.readline()
    samples = []
    while clients["plain"].poll() is None:
        choice.choice([*changes, kill_a_client])()
        samples.append([server.metric(gauge) for gauge in GAUGES])
    for name, client in clients.items():
        printed, errors = client.communicate()
        assert client.returncode == 0, errors
        result = json.loads(printed)
        print(name, result)
        assert result["answers"] > 0 and set(result["faults"]) <= (
            {"unloaded"} if name == "visitor" else set()
        )
    wait_for(lambda: server.metric("process_open_fds") <= descriptors + 1)
    server.user.onecc("shutdown")
    assert server.daemon.wait() == 0, server.daemon.stderr[-8000:]

    quarter = max(1, len(samples) // 4)
    for i, gauge in enumerate(GAUGES):
        peaks = [
            max(sample[i] for sample in samples[at : at + quarter])
            for at in range(0, len(samples) - quarter + 1, quarter)
        ]
        print(gauge, "by quarter:", peaks)
        assert SECONDS < 60 or peaks[-1] <= 1.15 * peaks[1]
