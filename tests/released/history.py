"""A release's files, taken from git, and the verdict on its tests."""

import io
import os
import re
import subprocess
import tarfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RELEASES = re.findall(r"(?m)^[^#\s]+", (HERE / "releases.txt").read_text())
SKIPPED = tomllib.loads((HERE / "skipped.toml").read_text())
MUST_FAIL = SKIPPED.get("supported", []) + SKIPPED.get("corrected", [])


def setting(name: str) -> str:
    assert name in os.environ, f"{name} is not set: run this through `make test-released`"
    return os.environ[name]


def attempt(
    *command: object, cwd: Path = ROOT, **variables: object
) -> subprocess.CompletedProcess[str]:
    """Keywords are environment variables. Errors and output come in one stream."""
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=3600,
    )


def run(*command: object, cwd: Path = ROOT, **variables: object) -> str:
    done = attempt(*command, cwd=cwd, **variables)
    assert done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}"
    return done.stdout


def extract(commit: str, directory: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, archive.stderr.decode()
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(directory)
    return directory


def cut(text: str, words: str) -> str:
    """Without each line that holds `words`, its annotations, and the block that it opens."""
    annotations = r"(?:^ *@.*\n)*"
    first_line = rf"^( *+).*{re.escape(words)}.*\n"
    block = r"(?:(?:\n*\1 .*\n)+(?:\1[})\]].*\n)?)?"
    return re.sub(annotations + first_line + block, "", text, flags=re.M)


def remove_internals(tree: Path) -> set[tuple[str, str]]:
    """Returns each file pattern of skipped.toml that applied, with each text that did, and ""."""
    applied = set()
    for entry in SKIPPED["internal"]:
        for path in tree.glob(entry["file"]):
            applied.add((entry["file"], ""))
            if "cut" not in entry and "replace" not in entry:
                path.unlink()
                continue
            text = path.read_text()
            for words, instead in edits_of(entry).items():
                if words in text:
                    applied.add((entry["file"], words))
                    text = cut(text, words) if instead is None else text.replace(words, instead)
            path.write_text(text)
    return applied


def edits_of(entry: dict) -> dict[str, str | None]:
    return dict.fromkeys(entry.get("cut", [])) | entry.get("replace", {})


def junit_results(report: Path, log: str) -> dict[str, bool]:
    """Whether each test that ran has passed."""
    assert report.is_file(), log
    results: dict[str, bool] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        if "skipped" not in marks:
            name = case.attrib["name"]
            results[name] = results.get(name, True) and not marks & {"failure", "error"}
    return results


def expected_failures(commit: str, suite: str) -> list[str]:
    return [
        entry["test"]
        for entry in MUST_FAIL
        if commit.startswith(entry["release"]) and entry["suite"] == suite
    ]


def is_case_of(name: str, test: str) -> bool:
    return name == test or name.startswith((test + "[", test + "("))


def judge(commit: str, suite: str, results: dict[str, bool], log: str, status: int) -> None:
    """Every test must pass, but for those in skipped.toml, which must fail."""
    failed = [name for name, passed in results.items() if not passed]
    assert results, f"no test ran\n{log}"
    assert failed or status == 0, f"the suite failed outside its tests\n{log}"
    expected = expected_failures(commit, suite)
    broken = [name for name in failed if not any(is_case_of(name, test) for test in expected)]
    assert not broken, f"{log}\nThese {suite} tests of {commit[:7]} no longer pass: {broken}"
    stale = [test for test in expected if not any(is_case_of(name, test) for name in failed)]
    assert not stale, f"skipped.toml lists {suite} tests that pass or do not exist: {stale}"
    print(f"\n{commit[:7]} {suite}: {len(results) - len(failed)} passed, {len(failed)} listed")
