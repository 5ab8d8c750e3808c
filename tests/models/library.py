"""As much of include/samebits.h as the model tests need, through ctypes."""

import ctypes
import itertools
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_size_t, c_void_p

import numpy as np


def fields(ctype, names):
    return [(name, ctype) for name in names.split()]


class ContextOptions(ctypes.Structure):
    _fields_ = (
        ("threads", c_size_t),
        ("isa", c_char_p),
        *fields(c_void_p, "parallel_for host"),
        ("reserved", c_size_t * 8),
    )


OPERANDS = fields(c_void_p, "x w packed_w bias out")
SCRATCH = [("scratch", c_void_p), ("scratch_bytes", c_size_t), ("reserved", c_size_t * 16)]


class MatmulDesc(ctypes.Structure):
    _fields_ = (
        *fields(c_size_t, "m n k"),
        *OPERANDS,
        *fields(c_size_t, "w_layout x_stride w_stride out_stride batch_rank"),
        *fields(c_size_t * 4, "x_batch w_batch x_batch_stride w_batch_stride out_batch_stride"),
        *SCRATCH,
    )


class ConvDesc(ctypes.Structure):
    _fields_ = (
        *fields(c_size_t, "rank batch in_channels out_channels"),
        *fields(c_size_t * 3, "input kernel"),
        *OPERANDS,
        ("groups", c_size_t),
        *fields(c_size_t * 3, "stride dilation pad_before pad_after output"),
        *SCRATCH,
    )


def address(array):
    assert array.dtype == np.float32
    assert array.flags.c_contiguous
    return array.ctypes.data


class Library:
    def __init__(self, path):
        self.c = ctypes.CDLL(path)
        for name in ("status_message", "order", "isa_name", "context_isa"):
            getattr(self.c, f"samebits_{name}").restype = c_char_p
        self.order = self.c.samebits_order().decode()
        names = (self.c.samebits_isa_name(c_size_t(index)) for index in itertools.count())
        self.isas = [name.decode() for name in itertools.takewhile(bool, names)]

    def call(self, name, *arguments):
        status = getattr(self.c, f"samebits_{name}")(*arguments)
        assert status == 0, self.c.samebits_status_message(status).decode()

    @contextmanager
    def context(self, isa, threads):
        context = c_void_p()
        self.call("context_create", byref(ContextOptions(threads, isa.encode())), byref(context))
        try:
            assert self.c.samebits_context_isa(context).decode() == isa
            yield context
        finally:
            self.c.samebits_context_free(context)

    def run(self, operation, context, desc, shape, packed):
        out = np.full(shape, np.nan, np.float32)
        desc.out = address(out)
        weights = c_void_p()
        if packed:
            self.call(f"{operation}_pack", context, byref(desc), byref(weights))
            desc.w, desc.packed_w = None, weights
        self.call(operation, context, byref(desc))
        self.c.samebits_weights_free(weights)
        return out

    def linear(self, context, x, w, bias, packed):
        (m, k), n = x.shape, len(w)
        desc = MatmulDesc(m=m, n=n, k=k, x=address(x), w=address(w), bias=address(bias))
        return self.run("matmul", context, desc, (m, n), packed)

    def conv2d(self, context, x, w, stride, padding, packed):
        desc = ConvDesc(
            rank=2,
            batch=len(x),
            in_channels=x.shape[1],
            out_channels=len(w),
            input=x.shape[2:],
            kernel=w.shape[2:],
            x=address(x),
            w=address(w),
            groups=1,
            stride=(stride, stride),
            dilation=(1, 1),
            pad_before=(padding, padding),
            pad_after=(padding, padding),
        )
        output = (c_size_t * 2)()
        self.call("conv_output_shape", byref(desc), output)
        return self.run("conv", context, desc, (len(x), len(w), *output), packed)
