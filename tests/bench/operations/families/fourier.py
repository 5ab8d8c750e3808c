from functools import partial

import numpy as np
import samebits
import torch
from harness import Case, Contenders, normal


def transform(name: str, rows: int, length: int) -> Contenders:
    """With the default norm, NumPy would compute a forward transform in float64."""
    x = normal(rows, length, 2) if name == "fft" else normal(rows, length)
    signal = torch.view_as_complex(x) if name == "fft" else x
    return {
        "samebits": partial(getattr(samebits, name), x.numpy(), norm="ortho"),
        "pocketfft in NumPy": partial(getattr(np.fft, name), signal.numpy(), norm="ortho"),
        "PyTorch": partial(getattr(torch.fft, name), signal, norm="ortho"),
    }


def spectrogram() -> Contenders:
    """Whisper's, of 30 seconds."""
    x, window = normal(480000), torch.hann_window(400)
    return {
        "samebits": partial(samebits.stft, x, window, hop=160),
        "PyTorch": partial(x.stft, 400, 160, window=window, center=False, return_complex=True),
    }


CASES = [
    *(
        Case(f"{name} {rows}×{length}", partial(transform, name, rows, length), target=0.7)
        for name in ("fft", "rfft")
        for length in (400, 512, 2048)
        for rows in (1, 256)
    ),
    Case("fft 16×1009", partial(transform, "fft", 16, 1009)),
    Case("stft 480000", spectrogram),
]
