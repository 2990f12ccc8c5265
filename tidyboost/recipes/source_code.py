"""Write the Python code that builds a recipe."""


def code(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
