"""The example models beside the reference implementation's answers, and their refusals."""

import functools
import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
PHOTO = HERE / "../../examples/models/rocket.jpg"
REFERENCE = json.loads((HERE / "reference.json").read_text())
REQUIRED = os.environ.get("TREADLE_TEST_REQUIRE", "")
MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"


def run(program, *arguments):
    command = [Path(os.environ["TREADLE_PROGRAMS"]) / program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@functools.cache
def usable(backend):
    found = json.loads(run("treadle", "devices", "--json").stdout)
    return [device for device in found if device["backend"] == backend and device["usable"]]


def output(program, backend, *arguments, large=True):
    if not usable(backend):
        assert backend not in REQUIRED
        pytest.skip(f"no {backend} device")
    if large and backend != "cpu" and usable(backend)[0]["kind"] not in ("discrete", "integrated"):
        pytest.skip("too slow for a software adapter")
    done = run(program, "--device", usable(backend)[0]["id"], *arguments)
    if "cannot download" in done.stderr and "hub" not in REQUIRED:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    assert "Loading weights: done" in done.stderr
    return done.stdout


on_each_backend = pytest.mark.parametrize("backend", ["cpu", "cuda", "vulkan", "webgpu", "opencl"])


@on_each_backend
@pytest.mark.parametrize(("model", "dtype"), [(MINILM, "f16"), (BERT, "f32")])
def test_embeddings_are_the_references(backend, model, dtype):
    expected = REFERENCE[model]
    lines = output("embed", backend, "--model", model, "--type", dtype, "--vectors", *expected, large=model == BERT)
    for line, vector in zip(lines.splitlines(), expected.values(), strict=True):
        assert np.dot(json.loads(line), vector) / np.linalg.norm(vector) > 0.999


@on_each_backend
@pytest.mark.parametrize(("name", "options"), [("gpt2", []), ("gpt2, 4 bits", ["--quantize"])])
def test_greedy_tokens_are_the_references(backend, name, options):
    for prompt, expected in REFERENCE[name].items():
        assert output("generate", backend, "--type", "f32", "--tokens", 20, *options, prompt) == expected + "\n"


@on_each_backend
def test_the_top_five_are_the_references(backend):
    found = [line.split("  ") for line in output("classify", backend, PHOTO).splitlines()]
    assert [label for _, label in found] == list(REFERENCE["resnet-50"])
    assert [float(share) for share, _ in found] == pytest.approx(list(REFERENCE["resnet-50"].values()), abs=0.02)


def safetensors(dtype="F32", shape=(3, 4), offsets=(0, 48), data=48):
    entry = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
    header = json.dumps({"bert.embeddings.word_embeddings.weight": entry}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(data)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is cut short"),
        (b"version https", "is not a safetensors file"),
        (struct.pack("<Q", 2) + b"{[", "has a damaged header"),
        (safetensors(data=47), "is cut short"),
        (safetensors(offsets=(0, 2**62)), "wrong offsets"),
        (safetensors(offsets="none"), "has a damaged entry"),
        (safetensors(shape=(4, 3)), "as [4, 3], and the model needs [3, 4]"),
        (safetensors(dtype="I32"), "as I32"),
        (safetensors(), "has no embeddings.position_embeddings.weight"),
    ],
    ids=range(9),
)
def test_damaged_weights_are_refused_with_the_cause(tmp_path, contents, cause):
    folder = tmp_path / "my modèl"
    folder.mkdir()
    config = {"hidden_size": 4, "num_attention_heads": 1, "vocab_size": 3, "max_position_embeddings": 8}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    (folder / "tokenizer.json").write_text('{"model": {"vocab": {}}, "normalizer": {"lowercase": true}}')
    (folder / "model.safetensors").write_bytes(contents)
    done = run("embed", "--device", "cpu", "--model", folder, "text")
    assert done.returncode == 1
    assert "model.safetensors" in done.stderr
    assert cause in done.stderr


def test_what_is_no_model_or_photo_is_refused(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(PHOTO.read_bytes()[:5000])
    for arguments, cause in [
        (("embed", "--model", "../no such", "text"), "neither a folder nor"),
        (("embed", "--model", tmp_path, "text"), "has no tokenizer.json"),
        (("classify", __file__), "neither a PNG nor a JPEG"),
        (("classify", tmp_path / "cut.jpg"), "Premature end"),
    ]:
        done = run(*arguments)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_a_model_with_no_heads_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"hidden_size": 4, "num_attention_heads": 0}')
    (tmp_path / "tokenizer.json").write_text('{"model": {"vocab": {}}, "normalizer": {"lowercase": true}}')
    (tmp_path / "model.safetensors").write_bytes(safetensors())
    done = run("embed", "--device", "cpu", "--model", tmp_path, "text")
    assert (done.returncode, "does not divide into 0 heads" in done.stderr) == (1, True), done.stderr
