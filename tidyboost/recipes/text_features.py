"""The counts of `step_textfeature`, under the names of textrecipes' `count_functions`."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.tokens import Corpus
from tidyboost.recipes.tokenizers import words

FEATURES = (
    *("n_words", "n_uq_words", "n_charS", "n_uq_charS", "n_digits", "n_hashtags", "n_uq_hashtags"),
    *("n_mentions", "n_uq_mentions", "n_commas", "n_periods", "n_exclaims", "n_extraspaces"),
    *("n_caps", "n_lowers", "n_urls", "n_uq_urls", "n_nonasciis", "n_puncts", "first_person"),
    *("first_personp", "second_person", "second_personp", "third_person", "to_be", "prepositions"),
)

_CHARACTERS: dict[str, Callable[[str], bool]] = {
    "n_charS": lambda c: not c.isspace(),
    "n_digits": str.isdecimal,
    "n_commas": lambda c: c == ",",
    "n_periods": lambda c: c == ".",
    "n_exclaims": lambda c: c == "!",
    "n_caps": str.isupper,
    "n_lowers": str.islower,
    "n_nonasciis": lambda c: not c.isascii(),
    "n_puncts": lambda c: unicodedata.category(c).startswith("P") and c not in "!.,",
}
_PATTERNS = {"hashtags": r"#\w+", "mentions": r"@\S+", "urls": r"https?://\S+"}
_WORDS = {
    "first_person": "i me my mine myself this",
    "first_personp": "we us our ours these",
    "second_person": "you your yours yourself",
    "second_personp": "he she it his hers its",
    "third_person": "they them their theirs they're their's that those",
    "to_be": "am is are was were be being been",
    "prepositions": "about above across after against along among around at before behind below "
    "beneath between beyond but by concerning despite down during except excepting for from in "
    "inside into like near of off on onto out outside over past regarding since through "
    "throughout to toward under underneath until up upon with within without",
}
_BLOCK_DOCUMENTS = 5000


def count_features(documents: Sequence[str]) -> Floats:
    """A matrix with a row for each of `FEATURES` and a column for each document."""
    counts = np.zeros((len(FEATURES), len(documents)))
    for start in range(0, len(documents), _BLOCK_DOCUMENTS):
        block = documents[start : start + _BLOCK_DOCUMENTS]
        found = _count_words(block) | _count_characters(block) | _count_patterns(block)
        counts[:, start : start + len(block)] = [found[name] for name in FEATURES]
    return counts


def _count_words(documents: Sequence[str]) -> dict[str, Any]:
    corpus = words(documents, lowercase=False)
    counts, lower = corpus.counts(), [word.lower() for word in corpus.vocabulary]
    found = {"n_words": corpus.lengths, "n_uq_words": counts.count_nonzero(axis=1)}
    for name, listed in _WORDS.items():
        found[name] = counts @ np.fromiter(map(set(listed.split()).__contains__, lower), float)
    return found


def _count_characters(documents: Sequence[str]) -> dict[str, Any]:
    points = np.frombuffer("".join(documents).encode("utf-32-le", "surrogatepass"), "<i4")
    present = np.bincount(points) > 0
    alphabet = [chr(point) for point in np.flatnonzero(present)]
    offsets = np.cumsum([0, *map(len, documents)])
    counts = Corpus(alphabet, (np.cumsum(present, dtype=np.int32) - 1)[points], offsets).counts()
    masks = {name: np.fromiter(map(test, alphabet), float) for name, test in _CHARACTERS.items()}
    found = {name: counts @ mask for name, mask in masks.items()}
    return found | {"n_uq_charS": counts.sign() @ masks["n_charS"]}


def _count_patterns(documents: Sequence[str]) -> dict[str, Any]:
    found = {"n_extraspaces": [*map(len, map(re.compile(r"\s\s+").findall, documents))]}
    for name, pattern in _PATTERNS.items():
        matches = [*map(re.compile(pattern).findall, documents)]
        found[f"n_{name}"] = [*map(len, matches)]
        found[f"n_uq_{name}"] = [len(set(each)) for each in matches]
    return found
