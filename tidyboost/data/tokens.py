"""A column of tokens, which a recipe makes from text and then counts.

The tokens of all the documents are integers in one array, a `Corpus`. A column is a corpus with the
document of each row, so every fold of a search has a view of the same corpus.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tidyboost.runtime.cache import cache_of

Ids = NDArray[np.int32]
Positions = NDArray[np.integer[Any]]

DROPPED = -1


@dataclass(frozen=True, eq=False)
class Corpus:
    """The tokens of some documents.

    Attributes:
        vocabulary: The distinct tokens. Some may occur in no document.
        ids: The position in `vocabulary` of each token, for one document after another.
        offsets: Where each document starts in `ids`, and then where the last one ends.
    """

    vocabulary: Sequence[str]
    ids: Ids
    offsets: Positions

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        """The size of its arrays."""
        return self.ids.nbytes + self.offsets.nbytes

    @property
    def lengths(self) -> Positions:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    def take(self, documents: Positions) -> "Corpus":
        """Select documents by position."""
        if len(documents) == len(self) and (documents == np.arange(len(self))).all():
            return self
        taken = self._matrix(np.bool_)[documents]
        return Corpus(self.vocabulary, taken.indices.astype(np.int32, copy=False), taken.indptr)

    def recode(self, new_ids: Positions, vocabulary: Sequence[str]) -> "Corpus":
        """Replace the token `i` with `vocabulary[new_ids[i]]`, or leave it out if `DROPPED`."""
        ids = new_ids.astype(np.int32)[self.ids]
        if (kept := ids != DROPPED).all():
            return Corpus(vocabulary, ids, self.offsets)
        dropped_before = np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return Corpus(vocabulary, ids[kept], self.offsets - dropped_before)

    def replace(self, tokens: Iterable[str | None]) -> "Corpus":
        """Replace each token of the vocabulary with another, or leave it out if that is None."""
        position: dict[str, int] = {}
        ids = (DROPPED if t is None else position.setdefault(t, len(position)) for t in tokens)
        return self.recode(np.fromiter(ids, np.int32), list(position))

    def within(self, vocabulary: Sequence[str]) -> "Corpus":
        """Keep only the tokens of another vocabulary, and number them as it does."""
        if vocabulary == self.vocabulary:
            return self
        position = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
        found = map(position.get, self.vocabulary, repeat(DROPPED))
        return self.recode(np.fromiter(found, np.int32), vocabulary)

    def totals(self, weights: NDArray[Any] | None = None) -> NDArray[np.float64]:
        """How often each token occurs. A document counts as often as its weight says."""
        totals = np.zeros(len(self.vocabulary))
        each = 1.0 if weights is None else np.repeat(weights, self.lengths)
        np.add.at(totals, self.ids, each)  # bincount would copy the ids
        return totals

    def counts(self, values: NDArray[Any] | None = None) -> Any:
        """The document-term matrix, in CSR format. An occurrence adds 1, or its own value."""
        # Converting sorts the cells in linear time, which leaves repeats side by side.
        matrix = self._matrix(np.int32, values).tocsc()
        matrix.sum_duplicates()
        matrix = matrix.tocsr()
        matrix.data = matrix.data.astype(np.float64)
        return matrix

    def _matrix(self, dtype: DTypeLike, values: NDArray[Any] | None = None) -> Any:
        """A CSR matrix with a cell for each occurrence of a token, in the order of the text."""
        from scipy.sparse import csr_array

        data = np.ones(len(self.ids), dtype) if values is None else values
        offsets = self.offsets.astype(np.int32 if len(self.ids) < 2**31 else np.int64)
        return csr_array((data, self.ids, offsets), (len(self), len(self.vocabulary)))


@dataclass(frozen=True, eq=False)
class Tokens:
    """A column whose rows are sequences of tokens. As an array, it has a tuple for each row.

    Attributes:
        corpus: The documents, which may include those of other folds. Learn only from `by_row`.
        documents: The position in the corpus of each row's document.
    """

    corpus: Corpus
    documents: Positions

    dtype = np.dtype(object)

    @classmethod
    def of(cls, corpus: Corpus) -> "Tokens":
        """The column with a row for each document of a corpus."""
        return cls(corpus, np.arange(len(corpus)))

    def __len__(self) -> int:
        return len(self.documents)

    def __getitem__(self, rows: Any) -> "Tokens":
        return Tokens(self.corpus, self.documents[rows])

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        corpus = self.by_row()
        tokens = np.array(corpus.vocabulary, dtype=object)[corpus.ids].tolist()
        return (tuple(tokens[start:end]) for start, end in pairwise(corpus.offsets.tolist()))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.fromiter(self, object, len(self))

    @property
    def nbytes(self) -> int:
        """The size of its corpus."""
        return self.corpus.nbytes

    def take(self, rows: Positions, *, allow_fill: bool = False) -> "Tokens":
        """Select rows as pandas does. With `allow_fill`, the position -1 is an empty document."""
        if not allow_fill:
            return self[rows]
        corpus = self.corpus
        padded = replace(corpus, offsets=np.append(corpus.offsets, corpus.offsets[-1]))
        return Tokens(padded, np.append(self.documents, len(corpus))[rows])

    def by_row(self) -> Corpus:
        """A corpus with one document for each row."""
        return self.corpus.take(self.documents)

    def transform(self, key: Hashable, change: Callable[[Corpus], Corpus]) -> "Tokens":
        """Apply a change that treats each document by itself, once for all views of the corpus."""
        corpus = self.corpus
        changed = cache_of(corpus).get(key, lambda: change(corpus), lambda made: made.nbytes)
        return Tokens(changed, self.documents)


NO_TOKENS = Tokens.of(Corpus((), np.empty(0, np.int32), np.zeros(1, np.intp)))
"""A column of tokens with no rows."""
