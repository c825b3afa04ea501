from builder import schema
from draft import CLAMPS, FLOAT_OR_QUANTIZED, Draft
from registry import cases


@cases("L2_POOL_2D", count=3)
@cases("AVERAGE_POOL_2D", "MAX_POOL_2D", types=FLOAT_OR_QUANTIZED, count=3)
def pool(d: Draft) -> None:
    height, width = d.integer(1, 9), d.integer(1, 9)
    options = schema.Pool2DOptionsT(
        padding=d.choice([schema.Padding.SAME, schema.Padding.VALID]),
        strideW=d.integer(1, 3),
        strideH=d.integer(1, 3),
        filterWidth=d.integer(1, width),
        filterHeight=d.integer(1, height),
        fusedActivationFunction=d.choice(CLAMPS),
    )
    grid = d.grid()
    x = d.input(d.values([d.integer(1, 2), height, width, d.integer(1, 20)]), grid)
    d.add([x], d.output(quantization=grid), options)
