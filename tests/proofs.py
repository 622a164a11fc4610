"""Certificates' files as their keys, and back."""

import io

import numpy as np


def keys_of(certificate):
    return dict(np.load(io.BytesIO(certificate.to_bytes())))


def file_of(keys):
    buffer = io.BytesIO()
    np.savez(buffer, **keys)
    return io.BytesIO(buffer.getvalue())
