"""Each pair of a coordinate mode and a rounding, against ONNX Runtime."""

import numpy as np
import pytest
from imported_models import assert_same, infer
from onnx_graphs import Network, imported, run_on_onnx_runtime

ROUNDINGS = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
MODES = [{"mode": "linear"}, *({"mode": "nearest", "nearest_mode": it} for it in ROUNDINGS)]


@pytest.mark.parametrize(
    "coordinates",
    ["asymmetric", "align_corners", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"],
)
def test_each_pair_of_modes_grows_and_shrinks_odd_and_even_sizes(product, coordinates):
    net = Network(0, 19, [1, 2, 6, 7])
    outputs = [
        net.add(
            "Resize",
            *["x", "", "", np.int64([1, 2, *sizes])],
            coordinate_transformation_mode=coordinates,
            **mode,
        )
        for mode in MODES
        # Not 7 to 4, where the peer's float scale turns the tie 3.5 into 3.4999998.
        for sizes in ([12, 14], [9, 13], [3, 5], [4, 1])
    ]
    model = net.model(*outputs)
    imported(product.user, model)
    assert_same(
        infer(product.user, "net.circle", [net.x]), run_on_onnx_runtime(model, {"x": net.x})
    )


@pytest.mark.parametrize("attribute", ["coordinate_transformation_mode", "nearest_mode"])
def test_an_unknown_mode_is_refused_by_its_attribute(product, attribute):
    net = Network(0, 19, [1, 2, 6, 7])
    model = net.model(net.add("Resize", "x", "", "", np.int64([1, 2, 3, 4]), **{attribute: "odd"}))
    assert f"{attribute} = odd" in imported(product.user, model, status=1).stderr
