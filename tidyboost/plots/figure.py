"""The class of every plot. Importing it loads plotnine."""

from typing import Any, Self

from plotnine import ggplot, options, theme


class Plot(ggplot):
    """A plotnine plot that keeps its size under another theme, and saves without a warning."""

    def __iadd__(self, other: Any) -> Self:  # type: ignore[misc]
        # A complete theme would reset the size, which was chosen to fit the labels.
        resets = isinstance(other, theme) and other.complete
        if resets and self.theme.themeables and other.getp("figure_size") == options.figure_size:
            other = [other, theme(figure_size=self.theme.getp("figure_size"))]
        return super().__iadd__(other)

    def save(self, *args: Any, verbose: bool = False, **kwargs: Any) -> None:
        """As in plotnine, where `verbose` warns of the file's name and size."""
        super().save(*args, verbose=verbose, **kwargs)  # type: ignore[misc]
