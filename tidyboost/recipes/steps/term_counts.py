"""Steps that turn tokens into sparse numeric columns: counts, TF-IDF and hashes."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, one_of, whole
from tidyboost.data.columns import Columns, Floats, Values
from tidyboost.data.frames import numbered
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import MAX_SPARSE_COLUMNS, SparseBlock, SparseMatrix, canonical
from tidyboost.data.tokens import Tokens
from tidyboost.errors import DataError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, optional, storage, text
from tidyboost.recipes.base import (
    BaseStep,
    ColumnCreator,
    Columnwise,
    Expander,
    NewColumns,
    R,
    Report,
    State,
    step_args,
)
from tidyboost.recipes.text_steps import TokenStep, alphabetical, require_vocabulary, token_list
from tidyboost.recipes.training import TrainingData

_SCHEMES = ("raw count", "binary", "term frequency", "log normalization", "double normalization")


class TermCounter(TokenStep, ColumnCreator, Columnwise):
    """A column for each token. A column's state is its vocabulary, and any weights for that."""

    learns_columns = True
    checks: ClassVar = {"vocabulary": optional(token_list), "prefix": text, "sparse": storage}

    @property
    def normalizes(self) -> bool:
        """Whether a token's column depends on the counts of the other tokens."""
        raise NotImplementedError

    def token_weights(self, counts: SparseMatrix, train: TrainingData) -> Floats | None:
        """Learn a weight for each token from the training rows' document-term matrix."""
        return None

    def weigh(self, counts: SparseMatrix, weights: Floats | None) -> Any:
        """Turn a document-term matrix, which it may overwrite, into the new columns' matrix."""
        raise NotImplementedError

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        state, made = {}, list[tuple[str, Values]]()
        for name, values in x.items():
            corpus, vocabulary = values.by_row(), self.args["vocabulary"]
            if vocabulary is None:
                found = np.flatnonzero(corpus.totals(train.counts)).tolist()
                vocabulary = alphabetical(corpus.vocabulary[token] for token in found)
            counts = corpus.within(vocabulary).counts()
            state[name] = vocabulary, self.token_weights(counts, train)
            made += self._columns(name, counts, state[name])
        return state, made

    def check_state(self, state: State) -> None:
        for vocabulary, weights in state.values():
            require_vocabulary(vocabulary)
            if weights is not None and weights.shape != (len(vocabulary),):
                raise DataError("A vocabulary's weights do not match its tokens.")

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        # A list of this many pairs would spend most of a prediction in the garbage collector.
        for name, values in x.items():
            counts = values.by_row().within(state[name][0]).counts()
            yield from self._columns(name, counts, state[name])

    def _columns(self, name: str, counts: SparseMatrix, state: State) -> NewColumns:
        names = map(f"{self.args['prefix']}_{name}_".__add__, state[0])
        return _stored(self, names, self.weigh(counts, state[1]))


class Tf(TermCounter):
    """Term frequencies."""

    name = "tf"
    checks: ClassVar = {
        **TermCounter.checks,
        "weight_scheme": partial(one_of, options=_SCHEMES),
        "weight": partial(number, minimum=0),
    }
    ranges: ClassVar = {"weight_scheme": dials.weight_scheme()}

    @property
    def normalizes(self) -> bool:
        return self.args["weight_scheme"] in ("term frequency", "double normalization")

    def weigh(self, counts: SparseMatrix, weights: Floats | None) -> Any:
        match self.args["weight_scheme"]:
            case "binary":
                counts.data[:] = 1
            case "term frequency":
                _divide_rows(counts, counts.sum(axis=1))
            case "log normalization":
                np.log1p(counts.data, out=counts.data)
            case "double normalization" if counts.nnz:
                return self._double_normalized(counts)
        return counts

    def _double_normalized(self, counts: SparseMatrix) -> Floats:
        subject = f'{self.call} stores every cell under "double normalization", and'
        remedy = "Choose another `weight_scheme`, or keep fewer tokens with step_tokenfilter()."
        require_memory(subject, counts.shape[0] * counts.shape[1], remedy)
        most, weight = counts.max(axis=1).toarray(), self.args["weight"]
        _divide_rows(counts, most)
        dense: Floats = (counts * weight).toarray(order="F")
        dense += weight * (most > 0)[:, None]
        return dense

    def report(self, state: State) -> Report:
        return {"value": self.args["weight_scheme"]}


class Tfidf(TermCounter):
    """Term frequencies times inverse document frequencies."""

    name = "tfidf"
    checks: ClassVar = {
        **TermCounter.checks,
        "smooth_idf": flag,
        "norm": partial(one_of, options=("l1", "l2", "none")),
        "sublinear_tf": flag,
    }

    @property
    def normalizes(self) -> bool:
        return bool(self.args["norm"] != "none")

    def token_weights(self, counts: SparseMatrix, train: TrainingData) -> Floats:
        copies = np.ones(len(train)) if train.counts is None else train.counts
        containing = np.zeros(counts.shape[1])
        np.add.at(containing, counts.indices, np.repeat(copies, np.diff(counts.indptr)))
        idf = np.log(self.args["smooth_idf"] + copies.sum() / containing)
        return np.where(containing > 0, idf, 0.0)

    def weigh(self, counts: SparseMatrix, weights: Floats | None) -> Any:
        from sklearn.utils.extmath import row_norms

        assert weights is not None
        if self.args["sublinear_tf"]:
            np.log(counts.data, out=counts.data)
            counts.data += 1
        if self.args["norm"] == "l1":
            _divide_rows(counts, counts.sum(axis=1))
        elif self.args["norm"] == "l2":
            _divide_rows(counts, row_norms(counts))
        counts.data *= weights[counts.indices]
        return counts

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        rows = [(n, *pair) for n in state for pair in zip(*state[n], strict=True)]
        return pd.DataFrame(rows, columns=["terms", "token", "weight"])


class TextHash(TokenStep, Expander):
    """Feature hashing, which has no state."""

    name = "texthash"
    checks: ClassVar = {
        "signed": flag,
        "num_terms": partial(whole, maximum=MAX_SPARSE_COLUMNS),
        "prefix": text,
        "sparse": storage,
    }
    ranges: ClassVar = {"num_terms": dials.num_hash(), "signed": dials.signed_hash()}

    def expand(self, name: str, values: Tokens, state: State) -> NewColumns:
        from sklearn.utils import murmurhash3_32

        corpus, count = values.by_row(), self.args["num_terms"]
        encoded = (token.encode(errors="surrogatepass") for token in corpus.vocabulary)
        hashes = np.fromiter(map(murmurhash3_32, encoded), np.int64)
        signs = np.where(hashes < 0, -1, 1).astype(np.int32)
        names = numbered(f"{self.args['prefix']}_{name}_", count)
        hashed = corpus.recode(np.abs(hashes) % count, names)
        counts = hashed.counts(signs[corpus.ids] if self.args["signed"] else None)
        return _stored(self, names, counts)

    def report(self, state: State) -> Report:
        return {"value": self.args["signed"], "length": self.args["num_terms"]}


def _stored(step: BaseStep, names: Iterable[str], matrix: Any) -> NewColumns:
    """The columns of a matrix, which are sparse unless it is dense or the user chose otherwise."""
    if isinstance(matrix, np.ndarray):
        return zip(names, matrix.T, strict=True)
    columns = zip(names, SparseBlock(canonical(matrix)).columns(), strict=True)
    return step.dense(dict(columns)).items() if step.args["sparse"] == "no" else columns


def _divide_rows(matrix: SparseMatrix, divisors: Floats) -> None:
    """Divide each row of a CSR matrix, in place. A row with no cells stays zero."""
    matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))


@step_args(Tf)
def step_tf(
    recipe: R,
    /,
    *columns: Selection,
    weight_scheme: str | Tune = "raw count",
    weight: float = 0.5,
    vocabulary: Iterable[str] | None = None,
    prefix: str = "tf",
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace tokens with a column for each one, which holds its frequency in the document.

    The new columns are named `<prefix>_<column>_<token>`, in alphabetical order. Other tokens are
    ignored, and a document that has none of these is a row of zeros.

    Args:
        weight_scheme: "raw count", "binary" for 0 or 1, "term frequency" for the count over the
            document's total, "log normalization" for `log(1 + count)`, or "double normalization"
            for `weight + weight * count / largest count`, which is not sparse. Default: "raw
            count".
        weight: The constant of "double normalization". Default: 0.5.
        vocabulary: The tokens to count. Default: all those of the training rows.
        prefix: The start of the new columns' names. Default: "tf".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["good, good tea", "bad tea"]})
        >>> tb.recipe("~ text", train).step_tokenize("text").step_tf("text").prep().juice()
           tf_text_bad  tf_text_good  tf_text_tea
        0          0.0           2.0          1.0
        1          1.0           0.0          1.0
    """
    step = Tf.of(
        columns,
        options,
        weight_scheme=weight_scheme,
        weight=weight,
        vocabulary=vocabulary,
        prefix=prefix,
        sparse=sparse,
    )
    return recipe.with_step(step)


@step_args(Tfidf)
def step_tfidf(
    recipe: R,
    /,
    *columns: Selection,
    vocabulary: Iterable[str] | None = None,
    smooth_idf: bool = True,
    norm: str = "l1",
    sublinear_tf: bool = False,
    prefix: str = "tfidf",
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace tokens with their frequency in the document, weighted by how rare they are (TF-IDF).

    Each document's counts are normalized, and then multiplied by `log(1 + n / df)`, where `df` of
    the `n` training documents have the token. This is textrecipes' formula, not scikit-learn's. The
    new columns are named `<prefix>_<column>_<token>`, in alphabetical order.

    Args:
        vocabulary: The tokens to count. One that no training document has gets a weight of 0.
            Default: all those of the training rows.
        smooth_idf: If False, the weight is `log(n / df)`. Default: True.
        norm: "l1" to divide a document's counts by their sum, "l2" by their Euclidean length, or
            "none". Default: "l1".
        sublinear_tf: If True, a count is first replaced with `1 + log(count)`. Default: False.
        prefix: The start of the new columns' names. Default: "tfidf".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["good, good tea", "bad tea"]})
        >>> rec = tb.recipe("~ text", train).step_tokenize("text").step_tfidf("text")
        >>> rec.prep().juice().round(2)
           tfidf_text_bad  tfidf_text_good  tfidf_text_tea
        0            0.00             0.73            0.23
        1            0.55             0.00            0.35
    """
    step = Tfidf.of(
        columns,
        options,
        vocabulary=vocabulary,
        smooth_idf=smooth_idf,
        norm=norm,
        sublinear_tf=sublinear_tf,
        prefix=prefix,
        sparse=sparse,
    )
    return recipe.with_step(step)


@step_args(TextHash)
def step_texthash(
    recipe: R,
    /,
    *columns: Selection,
    signed: bool | Tune = True,
    num_terms: int | Tune = 1024,
    prefix: str = "texthash",
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Count tokens in a fixed number of columns, each token in the one that its hash chooses.

    It needs no vocabulary, so a saved model holds no tokens. The hash is that of scikit-learn's
    `HashingVectorizer`, and the new columns are named `<prefix>_<column>_<number>`.

    Args:
        signed: If True, half of the tokens count as -1, so that those which share a column tend to
            cancel. Default: True.
        num_terms: The number of columns. Default: 1024.
        prefix: The start of the new columns' names. Default: "texthash".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["good, good tea", "bad tea"]})
        >>> rec = tb.recipe("~ text", train).step_tokenize("text")
        >>> rec.step_texthash("text", num_terms=2).prep().juice().columns.tolist()
        ['texthash_text_1', 'texthash_text_2']
    """
    step = TextHash.of(
        columns, options, signed=signed, num_terms=num_terms, prefix=prefix, sparse=sparse
    )
    return recipe.with_step(step)
