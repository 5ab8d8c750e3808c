"""What the records and the header put outside generated/. None of it depends on the spec.

A binding's files stand among its own sources, where its tools and type checkers look for them.
"""

from pathlib import Path

from gen import header, languages
from gen.errors import GeneratorError
from gen.templating import ENVIRONMENT, TEMPLATES, comment, notice, render_template

ENVIRONMENT.filters.update(languages.FILTERS)
HEADER = "include/samebits.h"
ONNX_HEADER = "include/samebits_onnx.h"
# Each template of such a kind in templates/interfaces/ gives the file of its name in that folder.
FOLDERS = {
    ".c": "bindings/js/module",
    ".ts": "bindings/js/src",
    ".java": "bindings/jvm/src/samebits",
    ".py": "bindings/python/samebits",
}
WHOLE_FILES = [
    f"{folder}/{template.stem}"
    for suffix, folder in FOLDERS.items()
    for template in sorted(TEMPLATES.glob(f"interfaces/*{suffix}.j2"))
]
# Written by hand, but for the part that follows each of these templates' notices.
PARTS = {
    HEADER: ["enum.h", "apply.h"],
    "docs/operations.md": [path.stem for path in sorted(TEMPLATES.glob("interfaces/*.md.j2"))],
}


def _with_parts(root: Path, path: str) -> str:
    text = (root / path).read_text(encoding="utf-8")
    for template in (f"interfaces/{name}" for name in PARTS[path]):
        first, last = notice(template), comment(template, "End of the generated part.")
        before, _, rest = text.partition(first)
        if last not in rest:
            raise GeneratorError(f"{path} has lost one of these two lines:\n{first}{last}")
        text = before + render_template(template) + rest[rest.index(last) :]
    return text


def render_interfaces(root: Path) -> dict[str, str]:
    """The text of each file, by its path from `root`."""
    files = {path: _with_parts(root, path) for path in PARTS}
    both = files[HEADER] + (root / ONNX_HEADER).read_text(encoding="utf-8")
    values = {"structs": header.structs(both), "defined": header.constants(files[HEADER])}
    for path in map(Path, WHOLE_FILES):
        name = f"interfaces/{path.name}"
        files[path.as_posix()] = render_template(name, owner=path.stem, **values)
    return files
