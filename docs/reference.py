"""An MkDocs hook that makes the API reference: a page for each layer, from its `__all__`."""

import inspect
import sys
from pathlib import Path
from types import ModuleType

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

sys.path.insert(0, str(Path(__file__).parents[1]))  # MkDocs runs a hook outside its package

from docs.public import LAYERS, members

CLASSES = {
    f"{layer.__name__}.{name}": value
    for layer in LAYERS.values()
    for name in layer.__all__
    if inspect.isclass(value := getattr(layer, name))
}


def title(layer: str) -> str:
    """A layer's name as a heading."""
    return layer.replace("_", " ").capitalize()


def entry(layer: ModuleType, name: str) -> str:
    """The Markdown for one public name."""
    path = f"{layer.__name__}.{name}"
    if path in CLASSES:
        # Whoever subclasses the classes of `extend` needs all of their members.
        shown = "null" if layer.__name__ == "tidyboost.extend" else members(CLASSES[path]) or False
        return f"::: {path}\n    options:\n      members: {shown}"
    owners = [
        f"[`{owner.__name__}.{name}`][{where}.{name}]"
        for where, owner in CLASSES.items()
        if name in members(owner)
    ]
    return f"::: {path}" + f"\n\nAs a method: {', '.join(owners)}." * bool(owners)


class AsInHelp(griffe.Extension):
    """Show the signatures and docstrings that `help` shows, which are completed at run time."""

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        """Replace each public function and method that griffe read from the source."""
        find = pkg.modules_collection.get_member
        for layer in LAYERS.values():
            for name in layer.__all__:
                if not inspect.isclass(value := getattr(layer, name)):
                    describe(find(layer.__name__), name, value)
                    continue
                for member in members(value):
                    owner = find(f"{value.__module__}.{value.__name__}")
                    describe(owner, member, getattr(value, member))


def describe(parent: griffe.Object, name: str, value: object) -> None:
    """Make a callable a function of a module or class, without a method's first parameter."""
    if not callable(value):
        return
    given = list(inspect.signature(value).parameters.values())
    if parent.is_class and not inspect.ismethod(value):
        given = given[given[0].kind is not given[0].VAR_POSITIONAL :]
    parameters = (
        griffe.Parameter(
            each.name,
            kind=griffe.ParameterKind(each.kind.description),
            default=None if each.default is each.empty else repr(each.default),
        )
        for each in given
    )
    function = griffe.Function(name, parameters=griffe.Parameters(*parameters))
    function.docstring = griffe.Docstring(inspect.getdoc(value), parent=function)
    parent.members[name], function.parent = function, parent


def on_config(config: MkDocsConfig) -> None:
    """List the layers' pages under the reference's entry in the navigation."""
    pages = [{"All names": "reference.md"}, *({title(n): f"reference/{n}.md"} for n in LAYERS)]
    config.nav[config.nav.index({"API reference": "reference.md"})] = {"API reference": pages}


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add each layer's page."""
    for name, layer in LAYERS.items():
        entries = [entry(layer, public) for public in layer.__all__]
        page = "\n\n".join([f"# {title(name)}", inspect.getdoc(layer), *entries])
        files.append(File.generated(config, f"reference/{name}.md", content=page))


def on_page_markdown(markdown: str, **_: object) -> str:
    """Fill in the index of names."""
    sections = [
        f"## {title(name)}\n\n" + ", ".join(f"[`{n}`][{layer.__name__}.{n}]" for n in layer.__all__)
        for name, layer in LAYERS.items()
    ]
    return markdown.replace("<!-- names -->", "\n\n".join(sections))
