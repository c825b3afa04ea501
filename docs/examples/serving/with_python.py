"""Quantizes a model and runs it. Usage: with_python.py MODEL IMAGE"""

import sys

import numpy as np
import oned

image = np.fromfile(sys.argv[2], np.float32).reshape(1, 28, 28, 1)
samples = (np.roll(image, shift, axis=2) for shift in range(-2, 3))
quantized = oned.compile(sys.argv[1], "fashion.q8.circle", calibration=samples)
with oned.Session(quantized) as session:
    (probabilities,) = session.run(image, dequantize=True)
print("class", probabilities.argmax())
