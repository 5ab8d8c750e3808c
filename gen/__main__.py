"""`python -m gen`: what `make regen` runs."""

import argparse
import gc
import sys
from pathlib import Path

from gen.errors import GeneratorError
from gen.interfaces import render_interfaces
from gen.operations import OPERATIONS, check_records
from gen.output import differing, refuse_foreign, stale_files, update_files, write_files
from gen.render import render_all
from gen.spec import load_spec

ROOT = Path(__file__).resolve().parent.parent


def regenerate(spec_path: Path, directory: Path, *, check: bool) -> str:
    spec = load_spec(spec_path)
    check_records(OPERATIONS)
    in_tree = directory == ROOT / "generated"  # otherwise nothing outside it is touched
    if not in_tree:
        refuse_foreign(directory)
    interfaces = render_interfaces(ROOT) if in_tree else {}
    files = render_all(spec)
    if not check:
        changed = write_files(directory, files)
        changed += update_files(ROOT, interfaces) if in_tree else []
        return f"Proved {spec.identifier}; {len(changed)} files changed."
    if stale := stale_files(directory, files) + differing(ROOT, interfaces):
        raise GeneratorError(f"{directory} is stale; run `make regen`: {', '.join(stale)}")
    return f"Proved {spec.identifier}; {directory.name}/ is up to date."


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m gen", description="Generate and prove the kernels."
    )
    parser.add_argument("--spec", type=Path, default=ROOT / "gen" / "reduction.toml")
    parser.add_argument("--output", type=Path, default=ROOT / "generated")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if output is stale"
    )
    arguments = parser.parse_args()
    gc.disable()  # the proofs keep nearly all that they make, so collecting only costs time
    try:
        print(regenerate(arguments.spec, arguments.output, check=arguments.check))
    except (GeneratorError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
