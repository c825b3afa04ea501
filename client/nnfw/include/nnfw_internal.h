/* What ONE calls the internal part of the nnfw API, which its own tools use. */
#ifndef ONED_NNFW_INTERNAL_H
#define ONED_NNFW_INTERNAL_H

#include "nnfw.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* In place of nnfw_load_model_from_file(). The buffer must outlast the session. */
NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t bytes);

/* Between loading and preparing. They beat the environment and the package. */
NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value);
/* For BACKENDS and EXECUTOR. */
NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t bytes);

/* After a run with NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC. The elements last until the next one. */
NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** elements);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
