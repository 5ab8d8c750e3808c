"""Brings a directory in line with the rendered files."""

import tempfile
from pathlib import Path

from gen.errors import GeneratorError


def _present(directory: Path) -> dict[str, Path]:
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path for path in paths}


def stale_files(directory: Path, files: dict[str, str]) -> list[str]:
    """Those that differ, are missing, or are no longer generated."""
    present = _present(directory)
    current = {
        n for n in files.keys() & present.keys() if present[n].read_bytes() == files[n].encode()
    }
    return sorted((files.keys() | present.keys()) - current)


def refuse_foreign(directory: Path) -> None:
    """Orphans get deleted, so a directory named by hand must be empty or ours."""
    if (
        not (directory / "sources.cmake").exists()
        and directory.is_dir()
        and any(directory.iterdir())
    ):
        raise GeneratorError(
            f"{directory} holds files that were not generated; choose an empty directory"
        )


def write_files(directory: Path, files: dict[str, str]) -> list[str]:
    """Touches only what is stale, so that a build redoes no more than it must."""
    stale = stale_files(directory, files)
    changed = [name for name in stale if name in files]
    directory.mkdir(parents=True, exist_ok=True)
    # Everything is written before anything is replaced: a full disk leaves the old output whole.
    with tempfile.TemporaryDirectory(dir=directory) as staging:
        drafts = {name: Path(staging, str(number)) for number, name in enumerate(changed)}
        for name, draft in drafts.items():
            draft.write_bytes(files[name].encode())
        for name, draft in drafts.items():
            (directory / name).parent.mkdir(exist_ok=True)
            draft.replace(directory / name)
    for name in set(stale) - files.keys():
        (directory / name).unlink()
    for path in sorted(directory.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    return stale
