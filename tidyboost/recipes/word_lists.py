"""The stop lists and the stemmers of each language, from the libraries that keep them."""

from collections.abc import Callable, Collection, Sequence

from tidyboost.errors import SpecError, did_you_mean, listing

SOURCES = ("snowball", "stopwords-iso")


def stop_words(language: str, source: str) -> Collection[str]:
    """The stop words of a language, by its ISO 639-1 code."""
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(language))


def stemmer(language: str) -> Callable[[Sequence[str]], list[str]]:
    """A function that stems a list of words. Two threads must not share one."""
    import Stemmer

    try:
        stem: Callable[[Sequence[str]], list[str]] = Stemmer.Stemmer(language, 0).stemWords
    except (KeyError, UnicodeError):
        known = Stemmer.algorithms()
        raise SpecError(
            f"There is no stemmer for {language!r}.{did_you_mean(language, known)} The languages "
            f"are {listing(known, len(known))}."
        ) from None
    return stem
