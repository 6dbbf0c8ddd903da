"""Running atheris on the fuzz targets. Linux only, since it reads /proc."""

import importlib
import io
import json
import logging
import os
import pkgutil
import random
import re
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import redirect_stderr, suppress
from hashlib import sha256
from pathlib import Path

import atheris

from fuzz_seeds import FOUND, inputs

_WORDS = [
    *(
        r"\u0000",
        r"\ud800",
        r"\udc80",
        "1e999",
        "NaN",
        "null",
        "true",
        "-1",
        "9" * 30,
        "[]",
        "{}",
        "::",
        "#2",
        "..",
        "~",
    ),
    *"\0\x1b\f\r\n\u2028\ufeff\udc80İ²😀/*[(\\'\"",
    "a" * 300,
]
_NUMBERS = [-1, 0, 1, 2, 3, 5, 8, 40, 1000, 2**31, 10**30]
_TOKEN = re.compile(rb"\w+|\s+|.")


def fuzz_with_atheris(new_repo, names, seconds):
    """Each target gets that much CPU time. Returns an exit status. What raises is added to `FOUND`, once a place."""
    with atheris.instrument_imports(include=["remora"]), redirect_stderr(io.StringIO()):  # It names each module.
        for module in pkgutil.walk_packages(importlib.import_module("remora").__path__, "remora."):
            importlib.import_module(module.name)
    logging.disable()
    warnings.simplefilter("ignore")
    before, statuses = set(FOUND.iterdir()), []
    for name in names:
        # atheris ends its process without any clean-up.
        if not (child := os.fork()):
            _fuzz(new_repo(name), name, seconds)
        statuses.append(os.waitpid(child, 0)[1])
    return int(any(statuses) or set(FOUND.iterdir()) != before)


def _fuzz(repo, name, seconds):
    from fuzz_targets import TARGETS, Ground, TurnedAway

    (corpus := repo.root.with_name("corpus")).mkdir()
    for number, data in enumerate(seeds := inputs(name)):
        (corpus / str(number)).write_bytes(data)
    os.chdir(repo.root)
    ground, places, tally, accepted = Ground(repo, save_one_in=10), set(), Counter(), list(seeds)

    def one(data):
        start = _cpu_seconds(ground)
        try:
            TARGETS[name](ground, data)
            accepted.append(data)
        except TurnedAway:
            tally["turned away"] += 1
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            # A server's traceback is in the message.
            if (place := (type(error), frame[:2], *re.findall(r'File ".*', str(error))[-1:])) not in places:
                places.add(place)
                (file := FOUND / f"{name}-{sha256(data).hexdigest()[:8]}").write_bytes(data)
                print(file, traceback.format_exc(), sep="\n", flush=True)
        tally.update(inputs=1, seconds=(cost := _cpu_seconds(ground) - start))
        tally["slowest"] = max(tally["slowest"], cost)
        if tally["seconds"] > seconds:
            print(f"{name}: {len(places)} faults;", {key: round(each, 2) for key, each in tally.items()}, flush=True)
            ground.close()
            os._exit(0)

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        # Most of what atheris keeps does not parse. Of a server, which is another process, it keeps nothing.
        if ground.servers or chance.random() < 0.75:
            data = chance.choice(accepted)
        return _mutated(data, seeds, chance)[:max_size]

    limits = ["-rss_limit_mb=1024", "-timeout=120", "-max_len=4096", "-len_control=0", "-verbosity=0"]
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={FOUND / name}-", *limits], one, custom_mutator=mutate)
    atheris.Fuzz()


def _cpu_seconds(ground):
    stats = [Path(f"/proc/{each.process.pid}/stat").read_text().split() for each in ground.servers]
    ticks = sum(int(field) for stat in stats for field in stat[13:17])
    return time.process_time() + sum(os.times()[2:4]) + ticks / os.sysconf("SC_CLK_TCK")


def _mutated(data, seeds, chance):
    """Few changes of bytes leave code or JSON valid, so most changes are of whole tokens, or of one value in JSON."""

    def in_text(text):
        if (roll := chance.random()) < 0.25:
            return atheris.Mutate(text, len(text) + 16)
        tokens, others = _TOKEN.findall(text), _TOKEN.findall(chance.choice([text, *seeds]))
        at, start = chance.randint(0, len(tokens)), chance.randint(0, len(others))
        new = (
            [os.fsencode(chance.choice(_WORDS))] if roll < 0.5 else others[start : start + chance.choice([0, 1, 1, 9])]
        )
        tokens[at : at + chance.choice([0, 1, 1, 3])] = new
        return b"".join(tokens)

    def in_json(value):
        if isinstance(value, dict | list) and value:
            key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = in_json(value[key])
            return value
        if isinstance(value, str):
            return os.fsdecode(in_text(value.encode(errors="replace")))
        return chance.choice(_NUMBERS)

    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict) and chance.random() < 0.8:
            return json.dumps(in_json(value), indent=0 if b"\n" in data else None).encode()
    return in_text(data)
