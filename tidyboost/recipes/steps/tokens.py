"""Steps that split text into tokens, and that change or filter the tokens."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, is_endless, number, one_of, whole
from tidyboost.data.columns import Columns
from tidyboost.data.documents import per_document
from tidyboost.data.selectors import Selection
from tidyboost.data.tokens import Corpus, Tokens
from tidyboost.errors import SpecError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes import tokenizers, word_lists
from tidyboost.recipes.arguments import ColumnCreatorOptions, Options, optional, settings, text
from tidyboost.recipes.base import (
    ColumnCreator,
    Columnwise,
    NewColumns,
    R,
    Report,
    State,
    step_args,
)
from tidyboost.recipes.text_steps import (
    TextStep,
    TokenStep,
    alphabetical,
    function,
    require_vocabulary,
    token_list,
)
from tidyboost.recipes.training import TrainingData

_TOKEN_OPTIONS: Mapping[str, Mapping[str, Any]] = {
    "words": {"lowercase": True, "strip_punct": True, "strip_numeric": False, "stopwords": ()},
    "characters": {"lowercase": True, "strip_non_alphanum": True},
    "ngrams": {"lowercase": True, "n": 3, "n_min": None, "stopwords": (), "ngram_delim": " "},
    "character_shingles": {"lowercase": True, "n": 3, "n_min": None, "strip_non_alphanum": True},
}
_OPTION_CHECKS: Mapping[str, Callable[[str, Any], Any]] = {
    "n": whole,
    "n_min": optional(whole),
    "stopwords": token_list,
    "ngram_delim": text,
}


def _or_endless(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: math.inf if is_endless(value) else check(name, value)


def _require_order(args: Mapping[str, Any], low: str, high: str) -> None:
    pair = args[low], args[high]
    if not any(isinstance(value, Tune | None) for value in pair) and pair[0] > pair[1]:
        raise SpecError(f"`{low}` is {pair[0]:g}, but must be at most `{high}`, {pair[1]:g}.")


def _token_options(token: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options of a tokenizer, checked, with its defaults."""
    merged = settings(given, **_TOKEN_OPTIONS[token])
    checked = {name: _OPTION_CHECKS.get(name, flag)(name, merged[name]) for name in merged}
    if "n" in checked:
        _require_order(checked, "n_min", "n")
    return checked


def _only(corpus: Corpus, listed: Iterable[str], keep: bool) -> Corpus:
    """Keep the listed tokens, or else all the others."""
    members = set(listed)
    return corpus.replace(t if (t in members) == keep else None for t in corpus.vocabulary)


class Tokenize(TextStep, Columnwise):
    """Text to tokens, which has no state."""

    name = "tokenize"
    declares = True  # so that its output no longer counts as text
    checks: ClassVar = {
        "token": partial(one_of, options=tuple(_TOKEN_OPTIONS)),
        "custom_token": optional(function),
    }
    ranges: ClassVar = {"token": dials.token()}

    def __post_init__(self) -> None:
        super().__post_init__()
        token, given = self.args["token"], self.args["options"]
        if self.args["custom_token"] and (given or token != "words"):
            raise SpecError("`custom_token` takes the place of `token` and `options`. Give one.")
        if given is not None and not isinstance(token, Tune):
            checked = _token_options(token, given)
            changed = {n: v for n, v in checked.items() if v != _TOKEN_OPTIONS[token][n]}
            object.__setattr__(self, "args", {**self.args, "options": changed or None})

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Tokens:
        token, custom = self.args["token"], self.args["custom_token"]
        options = _token_options(token, self.args["options"])
        split = self._custom if custom else partial(self._split, token, options)
        return Tokens(*per_document(values, (self.name, token, custom, *options.values()), split))

    def _custom(self, documents: list[str]) -> Corpus:
        def split(document: str) -> Iterable[str]:
            found = self.args["custom_token"](document) if document else ()
            if not pd.api.types.is_list_like(found):
                raise SpecError(f"`custom_token` must return a list of tokens, not {found!r:.100}.")
            return (text("Each token of custom_token", token) for token in found)

        return tokenizers.tokenize(documents, split)

    @staticmethod
    def _split(token: str, options: Mapping[str, Any], documents: list[str]) -> Corpus:
        split = tokenizers.characters if token.startswith("character") else tokenizers.words
        corpus = split(documents, **{n: v for n, v in options.items() if n not in _OPTION_CHECKS})
        if options.get("stopwords"):
            corpus = _only(corpus, options["stopwords"], keep=False)
        if "n" not in options:
            return corpus
        shortest, delimiter = options["n_min"] or options["n"], options.get("ngram_delim", "")
        return tokenizers.ngrams(corpus, shortest, options["n"], delimiter, by="position")

    def report(self, state: State) -> Report:
        return {"value": self.args["token"]}


class TokenTransform(TokenStep, Columnwise):
    """A step that changes each document's tokens and learns nothing, so folds share its result."""

    def transform(self, corpus: Corpus) -> Corpus:
        raise NotImplementedError

    def apply_column(self, name: str, values: Tokens, state: State) -> Tokens:
        return values.transform((self.name, *self.args.values()), self.transform)


class Stopwords(TokenTransform):
    """The removal of listed tokens."""

    name = "stopwords"
    checks: ClassVar = {
        "language": text,
        "keep": flag,
        "stopword_source": optional(partial(one_of, options=word_lists.SOURCES)),
        "custom_stopword_source": optional(token_list),
    }

    @property
    def source(self) -> str:
        if self.args["custom_stopword_source"] is not None:
            return "custom"
        return self.args["stopword_source"] or word_lists.default_source(self.args["language"])

    def listed(self) -> Iterable[str]:
        custom: tuple[str, ...] | None = self.args["custom_stopword_source"]
        if custom is not None:
            return custom
        return word_lists.stop_words(self.args["language"], self.source)

    def transform(self, corpus: Corpus) -> Corpus:
        return _only(corpus, self.listed(), self.args["keep"])

    def report(self, state: State) -> Report:
        return {"value": self.source, "keep": self.args["keep"]}


class Stem(TokenTransform):
    """Snowball's stemmers, or a user's."""

    name = "stem"
    checks: ClassVar = {"language": text, "custom_stemmer": optional(function)}

    def transform(self, corpus: Corpus) -> Corpus:
        if custom := self.args["custom_stemmer"]:
            stems = map(custom, corpus.vocabulary)
            return corpus.replace(text("The result of custom_stemmer", stem) for stem in stems)
        return corpus.replace(word_lists.stemmer(self.args["language"])(corpus.vocabulary))

    def report(self, state: State) -> Report:
        return {"is_custom_stemmer": self.args["custom_stemmer"] is not None}


class Ngram(TokenTransform):
    """Runs of consecutive tokens."""

    name = "ngram"
    checks: ClassVar = {"num_tokens": whole, "min_num_tokens": optional(whole), "delim": text}
    ranges: ClassVar = {"num_tokens": dials.num_tokens()}

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_order(self.args, "min_num_tokens", "num_tokens")

    def transform(self, corpus: Corpus) -> Corpus:
        longest = self.args["num_tokens"]
        shortest = self.args["min_num_tokens"] or longest
        return tokenizers.ngrams(corpus, shortest, longest, self.args["delim"], by="length")


class TokenMerge(TokenStep, ColumnCreator):
    """Several columns of tokens as one, which has no state."""

    name = "tokenmerge"
    checks: ClassVar = {"prefix": text}

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        if not x:
            return ()
        merged = tokenizers.concatenate([values.by_row() for values in x.values()])
        return [(self.args["prefix"], Tokens.of(merged))]


class TokenFilter(TokenStep, Columnwise):
    """A filter on frequency. A column's state is the tokens that it keeps, and their number.

    The number is for `tidy`, since the tokens that a later step drops are not stored.
    """

    name = "tokenfilter"
    learns_columns = True
    checks: ClassVar = {
        "max_times": _or_endless(partial(number, minimum=0)),
        "min_times": partial(number, minimum=0),
        "percentage": flag,
        "max_tokens": _or_endless(partial(whole, minimum=0)),
    }
    ranges: ClassVar = {
        "max_times": dials.max_times(),
        "min_times": dials.min_times((0, 20)),
        "max_tokens": dials.max_tokens((10, 1000)),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_order(self.args, "min_times", "max_times")
        limits = {name: self.args[name] for name in ("min_times", "max_times")}
        above = [n for n, v in limits.items() if not isinstance(v, Tune) and 1 < v < math.inf]
        if self.args["percentage"] is True and above:
            raise SpecError(
                f"With percentage=True, {listing(above)} is a proportion of all the tokens. Give "
                "a number from 0 to 1."
            )

    def learn_column(self, name: str, values: Tokens, train: TrainingData) -> State:
        totals, tokens = values.by_row().totals(train.counts), values.corpus.vocabulary
        times = totals / totals.sum() if self.args["percentage"] else totals
        allowed = (self.args["min_times"] <= times) & (times <= self.args["max_times"])
        ids, room = np.flatnonzero(allowed & (totals > 0)), self.args["max_tokens"]
        least = np.sort(totals[ids])[-max(room, 1)] if len(ids) > room else 0
        kept = [tokens[i] for i in ids[totals[ids] > least].tolist()]
        if tied := [tokens[i] for i in ids[totals[ids] == least].tolist()]:
            kept += alphabetical(tied)[: room - len(kept)]
        return alphabetical(kept), len(kept)

    def check_state(self, state: State) -> None:
        for tokens, _ in state.values():
            require_vocabulary(tokens)

    def apply_column(self, name: str, values: Tokens, state: State) -> Tokens:
        return Tokens.of(values.by_row().within(state[0]))

    def report(self, state: State) -> Report:
        return {"value": state[1]}


@step_args(Tokenize)
def step_tokenize(
    recipe: R,
    /,
    *columns: Selection,
    options: Mapping[str, Any] | None = None,
    token: str | Tune = "words",
    custom_token: Callable[[str], Iterable[str]] | None = None,
    **shared: Unpack[Options],
) -> R:
    """Split text into tokens, such as words, in any script.

    The tokens are those of R's tokenizers. A missing document has none. A model needs numbers, so
    `step_tf`, `step_tfidf` or `step_texthash` must follow.

    Args:
        options: A dict of the tokenizer's options. All take `lowercase` (True). Words also take
            `strip_punct` (True), `strip_numeric` (False) and `stopwords` (a list). Characters take
            `strip_non_alphanum` (True). N-grams take `n` (3), `n_min` (`n`), `stopwords` and
            `ngram_delim` (a space). Shingles take `n`, `n_min` and `strip_non_alphanum`. Default:
            those values.
        token: "words", "characters", "ngrams" for runs of words, or "character_shingles" for runs
            of characters. Default: "words".
        custom_token: A function from one document to a list of its tokens, in place of `token`. A
            recipe that has one cannot be saved. Default: None.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["It's good, very good!", "我喜欢苹果"]})
        >>> tb.recipe("~ text", train).step_tokenize("text").show_tokens("text")
        [["it's", 'good', 'very', 'good'], ['我', '喜欢', '苹果']]
    """
    args = {"options": options, "token": token, "custom_token": custom_token}
    return recipe.with_step(Tokenize.of(columns, shared, **args))


@step_args(Stopwords)
def step_stopwords(
    recipe: R,
    /,
    *columns: Selection,
    language: str = "en",
    keep: bool = False,
    stopword_source: str | None = None,
    custom_stopword_source: Iterable[str] | None = None,
    **options: Unpack[Options],
) -> R:
    """Remove stop words, which are common words such as "the", from tokens.

    The lists are in lower case. The English ones include "not", which often matters.

    Args:
        language: The two-letter code of the language. Default: "en".
        keep: If True, the stop words are kept and all other tokens are removed. Default: False.
        stopword_source: "snowball", for 175 English words, or "stopwords-iso", for longer lists in
            over 50 languages. Default: "snowball" for English, and otherwise "stopwords-iso".
        custom_stopword_source: A list of words, in place of `language` and `stopword_source`.
            Default: None.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["This is the best tea"]})
        >>> rec = tb.recipe("~ text", train).step_tokenize("text").step_stopwords("text")
        >>> rec.show_tokens("text")
        [['best', 'tea']]
    """
    step = Stopwords.of(
        columns,
        options,
        language=language,
        keep=keep,
        stopword_source=stopword_source,
        custom_stopword_source=custom_stopword_source,
    )
    if not step.tunables():
        step.listed()  # which raises for a language that has no list
    return recipe.with_step(step)


@step_args(Stem)
def step_stem(
    recipe: R,
    /,
    *columns: Selection,
    options: Mapping[str, str] | None = None,
    custom_stemmer: Callable[[str], str] | None = None,
    **shared: Unpack[Options],
) -> R:
    """Reduce each token to its stem, so that "tasted" and "tastes" count as one.

    Args:
        options: A dict with the `language` of a Snowball stemmer, such as "french". Default:
            "porter", which is Porter's stemmer for English, as in R.
        custom_stemmer: A function from one token to its stem. A recipe that has one cannot be
            saved. Default: None.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["Tasted, tastes, tasting"]})
        >>> tb.recipe("~ text", train).step_tokenize("text").step_stem("text").show_tokens("text")
        [['tast', 'tast', 'tast']]
    """
    if custom_stemmer and options:
        raise SpecError("`custom_stemmer` takes the place of `options`. Give one.")
    language = text("language", settings(options, language="porter")["language"])
    word_lists.stemmer(language)  # which raises for a language that has none
    step = Stem.of(columns, shared, language=language, custom_stemmer=custom_stemmer)
    return recipe.with_step(step)


@step_args(Ngram)
def step_ngram(
    recipe: R,
    /,
    *columns: Selection,
    num_tokens: int | Tune = 3,
    min_num_tokens: int | None = None,
    delim: str = "_",
    **options: Unpack[Options],
) -> R:
    """Replace tokens with n-grams, which are runs of consecutive tokens.

    Args:
        num_tokens: The number of tokens in the longest n-grams. Default: 3.
        min_num_tokens: The number in the shortest. Give 1 to keep the single tokens too. Default:
            `num_tokens`.
        delim: The text between the tokens of an n-gram. Default: "_".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> rec = tb.recipe("~ text", pd.DataFrame({"text": ["not very good"]}))
        >>> rec = rec.step_tokenize("text").step_ngram("text", num_tokens=2, min_num_tokens=1)
        >>> rec.show_tokens("text")
        [['not', 'very', 'good', 'not_very', 'very_good']]
    """
    args = {"num_tokens": num_tokens, "min_num_tokens": min_num_tokens, "delim": delim}
    return recipe.with_step(Ngram.of(columns, options, **args))


@step_args(TokenMerge)
def step_tokenmerge(
    recipe: R,
    /,
    *columns: Selection,
    prefix: str = "tokenmerge",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Join several columns of tokens into one, so that they share a vocabulary.

    Args:
        prefix: The name of the new column. Default: "tokenmerge".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"title": ["Good tea"], "body": ["Came late"]})
        >>> rec = tb.recipe("~ .", train).step_tokenize("title", "body")
        >>> rec.step_tokenmerge("title", "body").show_tokens("tokenmerge")
        [['good', 'tea', 'came', 'late']]
    """
    return recipe.with_step(TokenMerge.of(columns, options, prefix=prefix))


@step_args(TokenFilter)
def step_tokenfilter(
    recipe: R,
    /,
    *columns: Selection,
    max_times: float | Tune = math.inf,
    min_times: float | Tune = 0,
    percentage: bool = False,
    max_tokens: float | Tune = 100,
    **options: Unpack[Options],
) -> R:
    """Keep only the tokens that are most frequent in the training rows.

    Every occurrence counts, and so do frequency weights. Ties go to the token that is first in
    alphabetical order.

    Args:
        max_times: Tokens that occur more often than this are removed. Default: `math.inf`.
        min_times: Tokens that occur less often than this are removed. Default: 0.
        percentage: If True, those two limits are proportions of all the tokens, from 0 to 1.
            Default: False.
        max_tokens: The most tokens to keep, of those that are left. `math.inf` keeps them all.
            Default: 100.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"text": ["good tea", "good cake", "bad tea"]})
        >>> rec = tb.recipe("~ text", train).step_tokenize("text")
        >>> rec.step_tokenfilter("text", max_tokens=2).show_tokens("text")
        [['good', 'tea'], ['good'], ['tea']]
    """
    step = TokenFilter.of(
        columns,
        options,
        max_times=max_times,
        min_times=min_times,
        percentage=percentage,
        max_tokens=max_tokens,
    )
    return recipe.with_step(step)


def show_tokens(recipe: Any, /, var: str, *, n: int = 6) -> list[list[str]]:
    """Show the tokens that the steps so far make of the first rows of the recipe's data.

    Args:
        var: The name of a column of tokens.
        n: The number of rows. Default: 6.

    Returns:
        A list of tokens for each row.

    Examples:
        >>> train = pd.DataFrame({"text": ["Good tea.", None]})
        >>> tb.recipe("~ text", train).step_tokenize("text").show_tokens("text")
        [['good', 'tea'], []]
    """
    var, n = text("var", var), whole("n", n)
    prepared = recipe.prep()
    tokenized = [name for name, kind in prepared.learned.kinds.items() if kind == "tokens"]
    if var not in tokenized:
        raise SpecError(
            f"The recipe does not end with tokens in {var!r}. Call show_tokens() after "
            "step_tokenize(), and before a step that counts the tokens."
        )
    return [list(tokens) for tokens in prepared.juice()[var].head(n)]
