"""Text steps."""


def step_tokenize(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_stopwords(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_stem(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_ngram(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_tokenmerge(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_tokenfilter(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def show_tokens(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
