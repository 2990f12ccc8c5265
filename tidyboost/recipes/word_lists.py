"""The stop lists and the stemmers of each language, from the libraries that keep them."""

from collections.abc import Callable, Collection, Sequence

from tidyboost.errors import SpecError, did_you_mean, listing

SOURCES = ("snowball", "stopwords-iso")


def default_source(language: str) -> str:
    """The source of a language's stop words, unless the user names one."""
    return "snowball" if language == "en" else "stopwords-iso"


def stop_words(language: str, source: str) -> Collection[str]:
    """The stop words of a language, which is given by its ISO 639-1 code."""
    if source == "snowball":
        import stopwords

        if language != "en":
            raise SpecError(
                f'Only the language "en" has a "snowball" stop list, not {language!r}. Leave out '
                "`stopword_source`, or give your own list as `custom_stopword_source`."
            )
        return {*stopwords.get_stopwords("en"), "will"} - {""}  # R's copy adds "will"
    import stopwordsiso

    if language not in (known := sorted(stopwordsiso.langs())):
        raise SpecError(
            f"There is no stop list for {language!r}. `language` is one of the codes "
            f"{listing(known, len(known))}."
        )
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
