"""Write api.md from the docstrings: python docs/build_api.py"""

import inspect
import re
from pathlib import Path

import pyg_edna

MODULES = ("io", "metrics", "viz", "nn", "transforms", "baselines", "datasets")
HEAD = "# API reference\n\nBuilt from the docstrings by `python docs/build_api.py`.\n"


def signature(name, thing):
    """Without annotations, which the text explains."""
    full = inspect.signature(thing)
    kept = [p.replace(annotation=p.empty) for p in full.parameters.values() if p.name != "self"]
    return f"{name}{full.replace(parameters=kept, return_annotation=full.empty)}"


def prose(thing):
    text = re.sub(r":\w+:`", "`", inspect.getdoc(thing) or "").replace("``", "`")
    text = re.sub(r"\n {8}", " ", text)  # the continuation of an argument
    text = re.sub(r"(?m)^ {4}(\w+): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^(Args|Attributes|Returns|Shapes):$", r"*\1*\n", re.sub(r"(?m)^ {4}", "", text))


def entry(name, thing):
    yield f"### `{name}`\n\n`{signature(name, thing)}`\n\n{prose(thing)}\n"
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        member = getattr(thing, key) if isinstance(member, classmethod) else member
        if not key.startswith("_") and inspect.isroutine(member) and member.__doc__:
            yield f"**`{signature(f'{name}.{key}', member)}`**\n\n{prose(member)}\n"


def public(module):
    own = [
        name
        for name, thing in vars(module).items()
        if inspect.isfunction(thing) and inspect.getmodule(thing) is module
    ]
    names = getattr(module, "__all__", [name for name in own if not name.startswith("_")])
    return [(name, getattr(module, name)) for name in names if callable(getattr(module, name))]


def build():
    parts = [HEAD]
    for module in pyg_edna, *(getattr(pyg_edna, name) for name in MODULES):
        parts.append(f"## `{module.__name__}`\n")
        parts += [text for name, thing in public(module) for text in entry(name, thing)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(build(), "utf-8")
