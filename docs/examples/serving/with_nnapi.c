/* Builds y = softmax(relu(x . weights + bias)) through NNAPI, and prints y for one x. */

#include <NeuralNetworks.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(call) \
  if ((call) != ANEURALNETWORKS_NO_ERROR) exit(EXIT_FAILURE)

enum { X, WEIGHTS, BIAS, ACTIVATION, HIDDEN, BETA, Y, OPERANDS };

int main(void) {
  const float x[3] = {1, -2, 3}, weights[2][3] = {{0.5f, 0.25f, 1}, {-1, 0, 0.5f}};
  const float bias[2] = {-1, 0.25f}, beta = 1;
  const int32_t relu = ANEURALNETWORKS_FUSED_RELU, floats = ANEURALNETWORKS_TENSOR_FLOAT32;
  const ANeuralNetworksOperandType types[OPERANDS] = {
      [X] = {floats, 2, (uint32_t[]){1, 3}, 0, 0},
      [WEIGHTS] = {floats, 2, (uint32_t[]){2, 3}, 0, 0},
      [BIAS] = {floats, 1, (uint32_t[]){2}, 0, 0},
      [ACTIVATION] = {.type = ANEURALNETWORKS_INT32},
      [HIDDEN] = {floats, 2, (uint32_t[]){1, 2}, 0, 0},
      [BETA] = {.type = ANEURALNETWORKS_FLOAT32},
      [Y] = {floats, 2, (uint32_t[]){1, 2}, 0, 0}};

  ANeuralNetworksModel* model;
  CALL(ANeuralNetworksModel_create(&model));
  for (int i = 0; i < OPERANDS; ++i) CALL(ANeuralNetworksModel_addOperand(model, &types[i]));
  CALL(ANeuralNetworksModel_setOperandValue(model, WEIGHTS, weights, sizeof weights));
  CALL(ANeuralNetworksModel_setOperandValue(model, BIAS, bias, sizeof bias));
  CALL(ANeuralNetworksModel_setOperandValue(model, ACTIVATION, &relu, sizeof relu));
  CALL(ANeuralNetworksModel_setOperandValue(model, BETA, &beta, sizeof beta));
  CALL(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_FULLY_CONNECTED, 4,
                                         (uint32_t[]){X, WEIGHTS, BIAS, ACTIVATION}, 1,
                                         (uint32_t[]){HIDDEN}));
  CALL(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_SOFTMAX, 2,
                                         (uint32_t[]){HIDDEN, BETA}, 1, (uint32_t[]){Y}));
  CALL(
      ANeuralNetworksModel_identifyInputsAndOutputs(model, 1, (uint32_t[]){X}, 1, (uint32_t[]){Y}));
  CALL(ANeuralNetworksModel_finish(model));

  ANeuralNetworksCompilation* compilation;
  ANeuralNetworksExecution* execution;
  float y[2];
  CALL(ANeuralNetworksCompilation_create(model, &compilation));
  CALL(ANeuralNetworksCompilation_finish(compilation));
  CALL(ANeuralNetworksExecution_create(compilation, &execution));
  CALL(ANeuralNetworksExecution_setInput(execution, 0, NULL, x, sizeof x));
  CALL(ANeuralNetworksExecution_setOutput(execution, 0, NULL, y, sizeof y));
  CALL(ANeuralNetworksExecution_compute(execution));
  printf("%f %f\n", y[0], y[1]);
  ANeuralNetworksExecution_free(execution);
  ANeuralNetworksCompilation_free(compilation);
  ANeuralNetworksModel_free(model);
  return EXIT_SUCCESS;
}
