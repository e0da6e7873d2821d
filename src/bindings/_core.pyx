# cython: language_level=3, boundscheck=False, wraparound=False
"""The bindings: they pass buffers, release the GIL and turn a status into an exception."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport strcmp

from texseg.libtexseg cimport *

import numpy as np

include "_context.pxi"
include "_image.pxi"
include "_regions.pxi"
include "_quadtree.pxi"
include "_histogram.pxi"
include "_settings.pxi"
include "_texture.pxi"
include "_volume.pxi"
include "_discovery.pxi"
include "_metadata.pxi"
include "_painter.pxi"
include "_features.pxi"
