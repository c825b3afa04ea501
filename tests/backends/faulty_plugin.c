/* Claims NEG and ABS, and supplies Odd. It goes wrong in the way that its FAULT_ macro names. */
#include <string.h>

#include "backends/plugin/oned_plugin.h"

static oned_error open_driver(const char** identity) {
  *identity = "a flaky NPU";
#ifdef FAULT_unplugged
  return "the NPU is unplugged";
#else
  return NULL;
#endif
}

static int claims(const oned_operator* op) {
  return strcmp(op->type, "NEG") == 0 || strcmp(op->type, "ABS") == 0;
}

static oned_error infer_shapes(const oned_operator* op, oned_shape* outputs) {
  (void)op;
  outputs[0].rank = 99;
  return NULL;
}

static oned_error prepare(const oned_operator* op, void** kernel) {
  (void)kernel;
  return strcmp(op->type, "NEG") == 0 ? "no room for NEG" : NULL;
}

static oned_error run(void* kernel, const void* const* inputs, void* const* outputs) {
  (void)kernel, (void)inputs, (void)outputs;
  return "the NPU hung";
}

#ifdef FAULT_foreign
#define oned_backend onert_backend
#endif

const oned_plugin oned_backend = {
#ifdef FAULT_future
    .version = ONED_PLUGIN_VERSION + 1,
#else
    .version = ONED_PLUGIN_VERSION,
#endif
    .custom_operators = (const char* const[]){"Odd", NULL},
    .open = open_driver,
    .claims = claims,
    .infer_shapes = infer_shapes,
    .prepare = prepare,
#ifndef FAULT_hollow
    .run = run,
#endif
};
