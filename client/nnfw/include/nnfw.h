/* Runs models in the calling process. Binary compatible with the nnfw API of ONE 1.30.
 *
 * A session is created, loads one model, is prepared once, and then runs. A call out of that order
 * gives NNFW_STATUS_INVALID_STATE. One thread at a time may use a session. The reason for a failure
 * goes to standard error. docs/nnfw.md is the reference.
 */
#ifndef ONED_NNFW_H
#define ONED_NNFW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct nnfw_session nnfw_session;

typedef enum {
  NNFW_STATUS_NO_ERROR = 0,
  NNFW_STATUS_ERROR = 1,
  NNFW_STATUS_UNEXPECTED_NULL = 2,
  NNFW_STATUS_INVALID_STATE = 3,
  NNFW_STATUS_OUT_OF_MEMORY = 4,
  NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE = 5,
  NNFW_STATUS_DEPRECATED_API = 6,
  NNFW_STATUS_UNSUPPORTED_DATA_TYPE = 7
} NNFW_STATUS;

/* A model's uint8 shows as QUANT8_ASYMM, and its int8 as QUANT8_ASYMM_SIGNED, scale or not. */
typedef enum {
  NNFW_TYPE_TENSOR_FLOAT32 = 0,
  NNFW_TYPE_TENSOR_INT32 = 1,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM = 2,
  NNFW_TYPE_TENSOR_BOOL = 3,
  NNFW_TYPE_TENSOR_UINT8 = 4,
  NNFW_TYPE_TENSOR_INT64 = 5,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED = 6,
  NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED = 7
} NNFW_TYPE;

typedef enum {
  NNFW_LAYOUT_NONE = 0,
  NNFW_LAYOUT_CHANNELS_LAST = 1,
  NNFW_LAYOUT_CHANNELS_FIRST = 2
} NNFW_LAYOUT;

typedef enum {
  /* Of the API: major << 24 | minor << 8 | patch. */
  NNFW_INFO_ID_VERSION = 0
} NNFW_INFO_ID;

#define NNFW_MAX_RANK 6

typedef struct nnfw_tensorinfo {
  NNFW_TYPE dtype;
  int32_t rank;
  int32_t dims[NNFW_MAX_RANK];
} nnfw_tensorinfo;

NNFW_STATUS nnfw_create_session(nnfw_session** session);
/* Takes NULL too, and waits for a run that is under way. */
NNFW_STATUS nnfw_close_session(nnfw_session* session);
NNFW_STATUS nnfw_query_info_u32(nnfw_session* session, NNFW_INFO_ID id, uint32_t* value);

/* Before loading. The workspace gets traces, graphs and recorded ranges. */
NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* folder);
/* A circle or TFLite file, or an nnpackage. */
NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path);

/* Once loaded. A size that only a run can tell shows as 1 until then. */
NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* count);
NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* count);
NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info);
NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info);
/* Takes only the shape, which may differ from the file's. */
NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* info);

/* Between loading and preparing. `names` is such as "opencl;cpu", the default first. */
NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* names);
/* The order of the caller's own buffer, for a tensor of rank 4. */
NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
NNFW_STATUS nnfw_prepare(nnfw_session* session);

/* Once prepared. A buffer is borrowed for all later runs, and may be larger than needed. NULL with
 * 0 bytes leaves out an optional input, or an output that is not wanted. `type` is not looked at.
 */
NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t bytes);
NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t bytes);
/* After INSUFFICIENT_OUTPUT_SIZE, nnfw_output_tensorinfo() tells the size that is needed. */
NNFW_STATUS nnfw_run(nnfw_session* session);
NNFW_STATUS nnfw_run_async(nnfw_session* session);
/* Gives the status of the run. */
NNFW_STATUS nnfw_await(nnfw_session* session);

/* These only give DEPRECATED_API. */
NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo info);
NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* op, const char* backend);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
