"""Change a saved file as someone would who also mends its checksums."""

import json
import re
import zipfile

import numpy as np

from tidyboost.saving.archive import DESCRIPTION
from tidyboost.saving.registry import CLASSES

ODD = [None, True, -1, 0, 1, 3, 2**31, 2**70, 0.5, "", "x", [], [[]], [0], {}, {"type": "x"}]
WORDS = [b"0", b"1", b"2", b"-1", b"-9", b"7", b"99999999", b"4294967295", b"", b"1 1", b"x", b"\n"]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def places(node):
    """Each container in some JSON, with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def edited(members, kind, change):
    """The members, after `change` has been given each node of a type."""
    header = json.loads(members[DESCRIPTION])
    for node in [node for node, key in places(header) if key == "type" and node[key] == kind]:
        change(node)
    return {**members, DESCRIPTION: json.dumps(header).encode()}


def mutated(members, rng, names=None):
    """The members, with one random change to one of them."""
    names = names or [name for name in members if members[name]]
    name = names[rng.integers(len(names))]
    change = _json if name == DESCRIPTION else _text if name.endswith(".txt") else _binary
    return {**members, name: change(members[name], rng)}


def _pick(items, rng):
    return items[rng.integers(len(items))]


def _json(data, rng):
    header = json.loads(data)
    everywhere = list(places(header["content"]))
    (node, key), (other, its) = _pick(everywhere, rng), _pick(everywhere, rng)
    if rng.random() < 0.1:
        del node[key]
    elif key == "type":
        node[key] = _pick(list(CLASSES), rng)
    else:
        node[key] = json.loads(json.dumps(other[its])) if rng.random() < 0.3 else _pick(ODD, rng)
    return json.dumps(header).encode()


def _text(data, rng):
    words = list(re.finditer(rb"-?[\w.]+|\n", data[: data.find(b"end of trees") + 200]))
    start, end = _pick(words, rng).span()
    return data[:start] + _pick(WORDS, rng) + data[end:]


def _binary(data, rng):
    changed, at = np.frombuffer(data, np.uint8).copy(), rng.integers(len(data))
    changed[at : at + _pick([1, 1, 4], rng)] = _pick([0, 1, 2, 49, 57, 127, 255], rng)
    return changed.tobytes()
