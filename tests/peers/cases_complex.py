import litert
import numpy as np
from builder import schema
from draft import Draft
from registry import cases


@cases("REAL", "IMAG", "COMPLEX_ABS", types=("complex64", "complex128"))
def part(d: Draft) -> None:
    x = d.values(d.shape())
    d.add([d.input(x)], d.output(x.real.dtype.name))


@cases("RFFT2D", count=8)
def fourier(d: Draft) -> None:
    d.resolver = litert.OPTIMIZED
    x = d.input(d.values(d.shape(2, 4, 9)))
    lengths = d.operand(np.int32([2 ** d.integer(0, 3), 2 ** d.integer(1, 4)]))
    d.add(
        [x, lengths], d.output("complex64", unknown=lengths.data is None), schema.Rfft2dOptionsT()
    )
