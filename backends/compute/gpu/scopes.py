"""Putting the code of several launches into one program."""

import re

from armnn_py.backends.compute.gpu.launch import define_lines

_GLOBAL_NAME = re.compile(r"^(?:FUNCTION [\w *]+?|KERNEL )(\w+)\(|^(?:}|typedef .*) (\w+);", re.MULTILINE)


def scoped(source: str, suffix: int) -> str:
    """C has no namespaces: give the functions and types a suffix, and let the macros end with the text."""
    names = dict.fromkeys("".join(groups) for groups in _GLOBAL_NAME.findall(source))
    source = define_lines({name: f"{name}_{suffix}" for name in names}) + source
    macros = dict.fromkeys(re.findall(r"^#define (\w+)", source, re.MULTILINE))
    return source + "".join(f"\n#undef {name}" for name in macros) + "\n"
