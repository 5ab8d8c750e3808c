"""Prints a template of templates/, under a line that says so."""

from pathlib import Path, PurePath

import jinja2

from gen.operations import APPLIED, OPERATIONS, OPTIONS, TITLES, of_kind
from gen.operations.records import DTYPES, REQUIRED
from gen.output import NOTICE

TEMPLATES = Path(__file__).resolve().parent.parent / "templates"
ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
ENVIRONMENT.globals.update(operations=OPERATIONS, of_kind=of_kind, titles=TITLES)
ENVIRONMENT.globals.update(applied=APPLIED, options=OPTIONS)
ENVIRONMENT.globals.update(dtypes=DTYPES, REQUIRED=REQUIRED)
ENVIRONMENT.globals.update(elementwise=of_kind("unary", "binary", "parametric"))
_COMMENTS = {".cmake": "# {}", ".py": "# {}", ".txt": "# {}", ".md": "<!-- {} -->"}


def comment(name: str, text: str) -> str:
    """A line of comment in the language of the file `name`."""
    return _COMMENTS.get(PurePath(name).suffix, "/* {} */").format(text) + "\n"


def notice(name: str) -> str:
    return comment(name, f"{NOTICE} from templates/{name}.j2. Do not edit.")


def render_template(name: str, **values: object) -> str:
    return notice(name) + ENVIRONMENT.get_template(f"{name}.j2").render(values)
