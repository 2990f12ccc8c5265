"""Text steps."""


def step_textfeature(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_text_normalization(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError


def step_clean_levels(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
