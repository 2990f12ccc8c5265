"""An MkDocs hook that makes the API reference: a page for each layer, from its `__all__`."""

import inspect
import re
from copy import copy
from types import ModuleType

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import tidyboost

LAYERS = {
    name: layer
    for name, layer in sorted(vars(tidyboost).items())
    if isinstance(layer, ModuleType) and not name.startswith("_") and hasattr(layer, "__all__")
}
CLASSES = {
    f"{layer.__name__}.{name}": value
    for layer in LAYERS.values()
    for name in layer.__all__
    if inspect.isclass(value := getattr(layer, name))
}
# A member is for users if it has a function form, or is named here. The rest join the layers.
FOR_USERS = re.compile(
    r"(step|adjust|extract|add|update)_\w+"
    r"|best_iteration|validation_log|study|table|wflow_id|vec|id|(analysis|assessment)_rows"
)


def title(layer: str) -> str:
    """A layer's name as a heading."""
    return layer.replace("_", " ").capitalize()


def members(owner: type) -> list[str]:
    """The methods and properties of a class that the reference shows."""
    if owner is tidyboost.Step:
        return ["learn", "apply"]
    return [
        name
        for name in sorted({*dir(owner)} - {*dir(Exception)})
        if (callable(found := getattr(owner, name)) or hasattr(found, "__get__"))
        and (FOR_USERS.fullmatch(name) or (name in tidyboost.__all__ and callable(found)))
    ]


def entry(layer: ModuleType, name: str) -> str:
    """The Markdown for one public name."""
    path = f"{layer.__name__}.{name}"
    if path in CLASSES:
        return f"::: {path}\n    options:\n      members: {members(CLASSES[path]) or False}"
    owners = [
        f"[`{owner.__name__}.{name}`][{where}.{name}]"
        for where, owner in CLASSES.items()
        if name in members(owner)
    ]
    return f"::: {path}" + f"\n\nAs a method: {', '.join(owners)}." * bool(owners)


class Verbs(griffe.Extension):
    """Show as functions the verbs that are bound by assignment, which griffe takes for data."""

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        """Describe each of them by the function that it calls."""
        self.find = pkg.modules_collection.get_member
        for layer in LAYERS.values():
            for name in layer.__all__:
                value, home = getattr(layer, name), self.find(layer.__name__)
                if not inspect.isclass(value):
                    self.describe(home, name, value)
                    continue
                for member in members(value):
                    self.describe(
                        self.find(f"{value.__module__}.{value.__name__}"),
                        member,
                        getattr(value, member),
                    )

    def describe(self, parent: griffe.Object, name: str, value: object) -> None:
        """Replace a member with a function, if it is called but was not written as one."""
        if not callable(value) or (inspect.isfunction(value) and parent[name].is_function):
            return
        doc, bound = inspect.getdoc(value), not inspect.isfunction(value)
        if inspect.ismethod(value):
            doc = f"{inspect.getdoc(value.__self__).splitlines()[0]}\n\n{doc}"
        elif bound:  # a metric or a curve
            own = inspect.signature(value.kernel).parameters.values()
            options = [f"`{p.name}={p.default!r}`" for p in own if p.default is not p.empty]
            doc += f" Its options: {', '.join(options)}." * bool(options)
            value = type(value).__call__
            doc = f"{doc}\n\n{inspect.getdoc(value)}"
        value = inspect.unwrap(value)
        verb = inspect.getclosurevars(value).nonlocals.get("verb", value)
        source = self.find(f"{verb.__module__}.{verb.__qualname__}")
        first, *rest = map(copy, source.parameters)
        if verb is not value:  # a workflow's verb on a spec
            rest.insert(0, griffe.Parameter("preprocessor", kind=first.kind))
        if (bound or parent.is_class) and first.kind is not griffe.ParameterKind.var_positional:
            doc = re.sub(rf"^    {first.name}: .*\n(        .*\n)*", "", doc + "\n", flags=re.M)
        else:
            first.name = "x" if first.name == "self" else first.name
            rest.insert(0, first)
        function = griffe.Function(
            name, parameters=griffe.Parameters(*rest), returns=source.returns
        )
        function.docstring = griffe.Docstring(doc, parent=function, parser="google")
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
