/* Those of ONE's own operations that oned has. */
#ifndef ONED_NEURAL_NETWORKS_EX_H
#define ONED_NEURAL_NETWORKS_EX_H

#include "NeuralNetworks.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
  ANEURALNETWORKS_SQUARED_DIFFERENCE_EX = 50006,
  ANEURALNETWORKS_TRANSPOSE_CONV_EX = 50010,
  ANEURALNETWORKS_PACK_EX = 50013,
  ANEURALNETWORKS_UNPACK_EX = 50014,
  ANEURALNETWORKS_ONE_HOT_EX = 50023,
  ANEURALNETWORKS_SHAPE_EX = 50026,
  ANEURALNETWORKS_ROUND_EX = 50027,
  ANEURALNETWORKS_REVERSE_EX = 50028,
  ANEURALNETWORKS_FILL_EX = 50029,
  ANEURALNETWORKS_SELECT_V2_EX = 50030,
  ANEURALNETWORKS_ZEROS_LIKE_EX = 50031,
  ANEURALNETWORKS_COS_EX = 50032,
  ANEURALNETWORKS_RANGE_EX = 50033,
  ANEURALNETWORKS_BROADCAST_TO_EX = 50038
} OperationCodeEx;

typedef int32_t ANeuralNetworksOperationTypeEx;

int ANeuralNetworksModel_addOperationEx(ANeuralNetworksModel* model,
                                        ANeuralNetworksOperationTypeEx code, uint32_t inputCount,
                                        const uint32_t* inputs, uint32_t outputCount,
                                        const uint32_t* outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
