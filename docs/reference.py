"""An MkDocs hook that makes the API reference: a page for each layer, from its `__all__`."""

import inspect
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import tidyboost

LAYERS = {
    name: layer
    for name, layer in sorted(vars(tidyboost).items())
    if isinstance(layer, ModuleType) and not name.startswith("_") and hasattr(layer, "__all__")
}


def on_config(config: MkDocsConfig) -> None:
    """List the layers' pages under the reference's entry in the navigation."""
    pages = [{"All names": "reference.md"}, *({name: f"reference/{name}.md"} for name in LAYERS)]
    config.nav[config.nav.index({"API reference": "reference.md"})] = {"API reference": pages}


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add each layer's page."""
    for name, layer in LAYERS.items():
        entries = [f"::: {layer.__name__}.{public}" for public in layer.__all__]
        page = "\n\n".join([f"# {name}", inspect.getdoc(layer), *entries])
        files.append(File.generated(config, f"reference/{name}.md", content=page))


def on_page_markdown(markdown: str, **_: object) -> str:
    """Fill in the index of names."""
    sections = [
        f"## {name}\n\n" + ", ".join(f"[`{n}`][{layer.__name__}.{n}]" for n in layer.__all__)
        for name, layer in LAYERS.items()
    ]
    return markdown.replace("<!-- names -->", "\n\n".join(sections))
