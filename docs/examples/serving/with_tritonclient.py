"""Classifies an image with Triton's own client. Usage: with_tritonclient.py ADDRESS IMAGE"""

import sys

import numpy as np
import tritonclient.grpc as triton

client = triton.InferenceServerClient(sys.argv[1])
image = triton.InferInput("image", [1, 28, 28, 1], "FP32")
image.set_data_from_numpy(np.fromfile(sys.argv[2], np.float32).reshape(1, 28, 28, 1))
print("class", client.infer("fashion", [image]).as_numpy("probabilities").argmax())
