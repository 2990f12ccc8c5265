"""Split documents into tokens by the rules of Unicode (UAX #29), and join tokens into n-grams.

The boundaries come from ICU, as those of R's tokenizers do. It has dictionaries for the scripts
that put no spaces between words, such as Chinese, Japanese and Thai.
"""

import unicodedata
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from tidyboost.data.tokens import Corpus

Split = Callable[[str], Iterable[str]]

# The locale only chooses exceptions to Unicode's rules. The machine's own would change the tokens.
_LOCALE = "en_US"
_MAX_CACHED_LENGTH = 30
_MAX_CACHED_PIECES = 500_000
_ID_BYTES = 4


class _Numbering(dict[str, bytes]):
    """Maps a piece of text to the ids of its tokens, and remembers the pieces that are short."""

    def __init__(self, split: Split) -> None:
        self.split = split
        self.vocabulary: dict[str, int] = {}

    def __missing__(self, piece: str) -> bytes:
        known = self.vocabulary
        ids = array("i", [known.setdefault(t, len(known)) for t in self.split(piece)]).tobytes()
        if len(piece) <= _MAX_CACHED_LENGTH and len(self) < _MAX_CACHED_PIECES:
            self[piece] = ids
        return ids


def tokenize(documents: Iterable[str], split: Split, *, at_spaces: bool = False) -> Corpus:
    """Split each document into tokens.

    `at_spaces` says that no token spans a space. The text between two spaces is then split once,
    however often it occurs, which is several times faster.
    """
    numbering, ids, offsets = _Numbering(split), bytearray(), [0]
    number = numbering.__getitem__
    for document in documents:
        ids += b"".join(map(number, document.split(" "))) if at_spaces else number(document)
        offsets.append(len(ids) // _ID_BYTES)
    return Corpus(list(numbering.vocabulary), np.frombuffer(ids, np.int32), np.array(offsets))


def words(
    documents: Iterable[str],
    lowercase: bool = True,
    strip_punct: bool = True,
    strip_numeric: bool = False,
) -> Corpus:
    """Split documents into words. `strip_numeric` drops those that end in a digit, as R does."""
    from icu4py.breakers import WordBreaker

    def split(text: str) -> Iterable[str]:
        if text.isascii() and text.isalpha():
            return (text,)
        segments = WordBreaker(_encodable(text), _LOCALE)
        kept = filter(_is_word if strip_punct else _has_no_space, segments)
        return (word for word in kept if not word[-1].isdecimal()) if strip_numeric else kept

    return tokenize(map(str.lower, documents) if lowercase else documents, split, at_spaces=True)


def characters(
    documents: Iterable[str], lowercase: bool = True, strip_non_alphanum: bool = True
) -> Corpus:
    """Split documents into characters as a reader sees them, each with its combining marks."""
    from icu4py.breakers import CharacterBreaker

    def split(text: str) -> Iterable[str]:
        if strip_non_alphanum:
            text = "".join(filter(_is_not_separator, text))
        return CharacterBreaker(_encodable(text), _LOCALE)

    cased = map(str.lower, documents) if lowercase else documents
    return tokenize(cased, split, at_spaces=strip_non_alphanum)


def ngrams(
    corpus: Corpus, shortest: int, longest: int, delimiter: str, by: Literal["length", "position"]
) -> Corpus:
    """Join each run of consecutive tokens. `by` is the order of the n-grams in a document."""
    lengths, single = corpus.lengths, corpus.vocabulary
    document = np.repeat(np.arange(len(corpus), dtype=np.int32), lengths)
    starts, ids, names = np.arange(len(corpus.ids)), corpus.ids.astype(np.int64), single
    vocabulary: list[str] = []
    found = [(starts[:0], corpus.ids[:0])]
    for n in range(1, min(longest, lengths.max(initial=0)) + 1):
        if n > 1:
            fits = starts + n <= corpus.offsets[1:][document[starts]]
            starts = starts[fits]
            ids, pairs = pd.factorize(ids[fits] * len(single) + corpus.ids[starts + n - 1])
            heads, tails = (part.tolist() for part in np.divmod(pairs, len(single)))
            names = [names[h] + delimiter + single[t] for h, t in zip(heads, tails, strict=True)]
        if n >= shortest:
            found.append((starts, (ids + len(vocabulary)).astype(np.int32)))
            vocabulary += names
    starts, joined = (np.concatenate(parts) for parts in zip(*found, strict=True))
    order = np.argsort(starts if by == "position" else document[starts], kind="stable")
    offsets = np.append(0, np.bincount(document[starts], minlength=len(corpus)).cumsum())
    # Different runs may be spelled the same, if a token contains the delimiter.
    return Corpus(vocabulary, joined[order], offsets).replace(vocabulary)


def concatenate(corpora: Sequence[Corpus]) -> Corpus:
    """Join the first document of every corpus into one, then the second, and so on."""
    vocabulary = list(dict.fromkeys(token for corpus in corpora for token in corpus.vocabulary))
    ids = np.concatenate([corpus.within(vocabulary).ids for corpus in corpora])
    document = np.concatenate([np.repeat(np.arange(len(c)), c.lengths) for c in corpora])
    offsets = np.sum([corpus.offsets for corpus in corpora], axis=0)
    return Corpus(vocabulary, ids[np.argsort(document, kind="stable")], offsets)


def _encodable(text: str) -> str:
    """Replace halves of surrogate pairs, which ICU refuses, with question marks."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _is_word(segment: str) -> bool:
    """Whether a segment has a letter or a digit, or is a run of underscores, as ICU's words are."""
    if any(c.isalpha() or c.isdecimal() or unicodedata.category(c) == "Nl" for c in segment):
        return True
    return sum(unicodedata.category(c) == "Pc" for c in segment) > 1


def _has_no_space(segment: str) -> bool:
    return not any(map(str.isspace, segment))


@lru_cache(maxsize=4096)
def _is_not_separator(character: str) -> bool:
    return not (character.isspace() or unicodedata.category(character).startswith("P"))
