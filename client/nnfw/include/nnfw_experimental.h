/* What ONE calls the experimental part of the nnfw API. */
#ifndef ONED_NNFW_EXPERIMENTAL_H
#define ONED_NNFW_EXPERIMENTAL_H

#include "nnfw.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
  nnfw_tensorinfo type;
  void* allocation;
} nnfw_operand;

typedef struct {
  size_t ninputs;
  nnfw_operand* inputs;
  size_t noutputs;
  nnfw_operand* outputs;
} nnfw_custom_kernel_params;

/* Fills the outputs, which have the file's shapes. `options` are the operator's custom options. */
typedef void (*nnfw_custom_eval)(nnfw_custom_kernel_params* params, char* options,
                                 size_t option_bytes);

typedef struct {
  nnfw_custom_eval eval_function;
} custom_kernel_registration_info;

typedef enum {
  /* Allows NNFW_RUN_CONFIG_PROFILE. */
  NNFW_PREPARE_CONFIG_PROFILE = 0,
  /* Outputs need no buffers, and nnfw_get_output() reads them. */
  NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC = 1
} NNFW_PREPARE_CONFIG;

typedef enum {
  /* Adds each activation's range to the workspace's minmax.txt, for nnfw_quantize(). */
  NNFW_RUN_CONFIG_DUMP_MINMAX = 0,
  /* Writes the workspace's trace.chrome.json. */
  NNFW_RUN_CONFIG_TRACE = 1,
  /* Records the operators' times in exec_time.json, in the current folder. */
  NNFW_RUN_CONFIG_PROFILE = 2
} NNFW_RUN_CONFIG;

typedef enum {
  NNFW_QUANTIZE_TYPE_NOT_SET = 0,
  NNFW_QUANTIZE_TYPE_U8_ASYM = 1,
  NNFW_QUANTIZE_TYPE_I16_SYM = 2,
  /* Only the weights, which needs no recorded ranges. */
  NNFW_QUANTIZE_TYPE_WO_I8_SYM = 3,
  NNFW_QUANTIZE_TYPE_WO_I16_SYM = 4
} NNFW_QUANTIZE_TYPE;

/* Before preparing. `code` is the operator's custom code in the model. */
NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* code,
                                         custom_kernel_registration_info* info);

/* Once loaded. */
NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* name, uint32_t* index);
NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* name, uint32_t* index);
NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE type);
NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path);
/* Writes the quantized model, with float ports, and loads it. It then has to be prepared. */
NNFW_STATUS nnfw_quantize(nnfw_session* session);

/* Between loading and preparing. `places` is such as "0=cpu;3=opencl". */
NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* places);
/* Only FLOAT32: the caller's buffer then holds the floats that a quantized tensor stands for. */
NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* key);
/* `value` is not looked at. */
NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* value);
NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session);

/* Once prepared. Each signature keeps its own buffers, and all share the model's variables. */
NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* key);
NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char* value);
NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session);

/* These only give DEPRECATED_API. */
NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* inputs, void* lengths);
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
