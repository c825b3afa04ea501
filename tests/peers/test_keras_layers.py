"""Each Keras layer and operator gives the answer of the Keras that saved it."""

import importlib

import keras_layers
import keras_operators
import pytest
from keras_nets import BOTH, Net, assert_imports

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["keras", "tf_keras"])
def net(request):
    return Net(importlib.import_module(request.param))


@pytest.mark.parametrize("family", keras_layers.FAMILIES)
def test_layers_agree(product, net, family):
    family(net)
    # Keras 3 cannot put some of its augmentations into a .h5 file.
    lacks_h5 = net.is_keras3 and family is keras_layers.training_only
    assert_imports(product.user, net.model(), net.feeds, [".keras"] if lacks_h5 else BOTH)


@pytest.mark.parametrize("family", [keras_operators.python_operators, keras_operators.functions])
def test_operators_agree(product, net, family):
    family(net)
    # Keras 2 cannot put an ellipsis or a tensor's type into a .keras file.
    suffixes = BOTH if net.is_keras3 else [".h5"]
    assert_imports(product.user, net.model(), net.feeds, suffixes)
