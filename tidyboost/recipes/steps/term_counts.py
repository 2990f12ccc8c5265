"""Text steps."""


def step_tf(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_tfidf(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_texthash(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
