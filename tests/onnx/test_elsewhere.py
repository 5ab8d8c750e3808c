"""MiniLM gives one hash from C, Python, the JVM, Node, Chromium, NEON and Windows."""

import os
import shutil
import subprocess
from pathlib import Path

import files
import numpy as np
import pytest
import samebits
from huggingface_hub import hf_hub_download
from samebits.onnx import InferenceSession
from tokenizers import Tokenizer

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
BUILD, TOOLS = Path(os.environ["BUILD"]), Path(os.environ["TOOLS"])
SENTENCE = "Typed: déjà-vu, 3.14 and 漢字 aren't unembeddable!"
WINE = {
    "WINEPREFIX": str(TOOLS / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
}


def output_of(*line: object) -> str:
    environment = os.environ | WINE
    return subprocess.check_output(list(map(str, line)), env=environment, text=True, timeout=600)


@pytest.fixture(scope="module")
def ids() -> list[int]:
    tokenizer = Tokenizer.from_file(hf_hub_download(files.MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer.encode(SENTENCE).ids


@pytest.fixture(scope="module")
def feeds(ids: list[int]) -> files.Feeds:
    return files.tokens(1, len(ids)) | {"input_ids": np.array([ids])}


def hash_in_python(name: str, feeds: files.Feeds) -> str:
    return f"{samebits.array_hash(InferenceSession(files.path(name)).run(None, feeds)[0]):016x}"


def in_node(script: str) -> list[object]:
    """It runs in a project that has installed the package."""
    return [TOOLS / "node26/bin/node", shutil.copy(HERE / script, BUILD / "js/user")]


EACH_MODEL = pytest.mark.parametrize("name", ["minilm", "minilm-quantized"])
COMMANDS = {
    "C": [os.environ["SAMEBITS_COMMAND"], "run"],
    "NEON": [
        *("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"),
        *(BUILD / "aarch64/command/samebits", "run", "--isa", "neon"),
    ],
    "Windows": ["wine", BUILD / "windows/samebits/command/samebits.exe", "run"],
}


@EACH_MODEL
@pytest.mark.parametrize("place", COMMANDS)
def test_the_command_agrees(place: str, name: str, feeds: files.Feeds, tmp_path: Path) -> None:
    np.savez(tmp_path / "feeds.npz", **feeds)
    printed = output_of(*COMMANDS[place], files.path(name), tmp_path / "feeds.npz")
    assert printed.split()[0] == hash_in_python(name, feeds)


@EACH_MODEL
def test_the_jvm_agrees(name: str, ids: list[int], feeds: files.Feeds) -> None:
    java = Path(os.environ["JDK"]) / "bin/java", "--enable-native-access=ALL-UNNAMED"
    program = "-cp", BUILD / "jvm/samebits.jar", HERE / "Embed.java"
    assert output_of(*java, *program, files.path(name), *ids).strip() == hash_in_python(name, feeds)


@EACH_MODEL
def test_node_agrees(name: str, ids: list[int], feeds: files.Feeds) -> None:
    printed = output_of(*in_node("embed.js"), files.path(name), *ids)
    assert printed.split() == [hash_in_python(name, feeds)] * 2


def test_the_page_in_chromium_agrees_on_a_typed_sentence(feeds: files.Feeds) -> None:
    model = files.path("minilm"), hf_hub_download(files.MINILM, "vocab.txt")
    printed = output_of(*in_node("type.js"), SENTENCE, *model)
    assert printed.split() == [hash_in_python("minilm", feeds)] * 2
