/* A plug-in with one operator of each kind:
 * - the builtin FULLY_CONNECTED, in float32;
 * - the custom operator RepeatLast, which repeats each element as often as its options' byte says;
 * - precompiled members of the type "dense", which stand in for an NPU's binaries.
 *
 *   cc -shared -fPIC -I.. example.c -o libbackend_example.so
 */
#include <stdlib.h>
#include <string.h>

#include "oned_plugin.h"

enum { kNoActivation = 0, kRelu = 1 };

/* A "dense" file is this header, and then the floats of a matrix [units, depth]. */
typedef struct {
  char magic[4];
  uint16_t units;
  uint16_t depth;
} DenseHeader;

typedef struct {
  /* For RepeatLast. It is 0 for a product. */
  int64_t repeats;
  int64_t rows;
  int64_t units;
  int64_t depth;
  int has_bias;
  int has_relu;
  /* A member's own matrix. A FULLY_CONNECTED has it in input 1. */
  float* matrix;
} Kernel;

static int64_t elements(const oned_tensor* tensor) {
  int64_t count = 1;
  for (int axis = 0; axis < tensor->shape.rank; ++axis) count *= tensor->shape.dims[axis];
  return count;
}

static double attribute(const oned_operator* op, const char* name) {
  for (size_t i = 0; i < op->attribute_count; ++i) {
    if (strcmp(op->attributes[i].name, name) == 0) return op->attributes[i].values[0];
  }
  return 0;
}

static int claims(const oned_operator* op) {
  if (strcmp(op->type, "FULLY_CONNECTED") != 0) return 0;
  for (size_t i = 0; i < op->input_count; ++i) {
    if (op->inputs[i].name != NULL && op->inputs[i].type != ONED_FLOAT32) return 0;
  }
  const double activation = attribute(op, "fused_activation_function");
  return attribute(op, "weights_format") == 0 && (activation == kNoActivation || activation == kRelu);
}

static oned_error infer_shapes(const oned_operator* op, oned_shape* outputs) {
  if (op->input_count != 1 || op->output_count != 1 || op->inputs[0].shape.rank == 0 ||
      op->inputs[0].type != ONED_FLOAT32 || op->outputs[0].type != ONED_FLOAT32) {
    return "RepeatLast takes one float32 tensor with an axis, and gives one";
  }
  const uint8_t* repeats = op->data;
  if (op->data_size != 1 || *repeats == 0) return "RepeatLast's options must be one byte above 0";
  outputs[0] = op->inputs[0].shape;
  outputs[0].dims[outputs[0].rank - 1] *= *repeats;
  return NULL;
}

static oned_error describe_member(const char* type, const void* data, size_t size, oned_ports* ports) {
  (void)type;
  DenseHeader header;
  if (size < sizeof header || memcmp(data, "DNS1", 4) != 0) return "it does not start with DNS1";
  memcpy(&header, data, sizeof header);
  if (size != sizeof header + sizeof(float) * header.units * header.depth) return "its size is wrong";
  ports->input_count = ports->output_count = 1;
  ports->inputs[0] = (oned_tensor){.name = "x", .type = ONED_FLOAT32, .shape = {2, {1, header.depth}}};
  ports->outputs[0] = (oned_tensor){.name = "y", .type = ONED_FLOAT32, .shape = {2, {1, header.units}}};
  return NULL;
}

static void release(void* kernel) {
  free(((Kernel*)kernel)->matrix);
  free(kernel);
}

static oned_error prepare(const oned_operator* op, void** result) {
  Kernel* kernel = calloc(1, sizeof(Kernel));
  if (kernel == NULL) return "out of memory";
  if (strcmp(op->type, "RepeatLast") == 0) {
    kernel->repeats = *(const uint8_t*)op->data;
    kernel->rows = elements(&op->inputs[0]);
  } else if (strcmp(op->type, "dense") == 0) {
    kernel->rows = 1;
    kernel->units = elements(&op->outputs[0]);
    kernel->depth = elements(&op->inputs[0]);
    /* A real plug-in would hand the binary to its driver here. */
    kernel->matrix = malloc(op->data_size);
    if (kernel->matrix == NULL) {
      release(kernel);
      return "out of memory";
    }
    memcpy(kernel->matrix, (const char*)op->data + sizeof(DenseHeader), op->data_size - sizeof(DenseHeader));
  } else {
    kernel->units = op->inputs[1].shape.dims[0];
    kernel->depth = op->inputs[1].shape.dims[1];
    kernel->rows = elements(&op->outputs[0]) / kernel->units;
    kernel->has_bias = op->input_count > 2 && op->inputs[2].name != NULL;
    kernel->has_relu = attribute(op, "fused_activation_function") == kRelu;
  }
  *result = kernel;
  return NULL;
}

static oned_error run(void* prepared, const void* const* inputs, void* const* outputs) {
  const Kernel* kernel = prepared;
  const float* x = inputs[0];
  float* y = outputs[0];
  if (kernel->repeats > 0) {
    for (int64_t i = 0; i < kernel->rows * kernel->repeats; ++i) y[i] = x[i / kernel->repeats];
    return NULL;
  }
  const float* matrix = kernel->matrix != NULL ? kernel->matrix : inputs[1];
  for (int64_t row = 0; row < kernel->rows; ++row, x += kernel->depth) {
    for (int64_t unit = 0; unit < kernel->units; ++unit) {
      float sum = 0;
      for (int64_t i = 0; i < kernel->depth; ++i) sum += x[i] * matrix[unit * kernel->depth + i];
      if (kernel->has_bias) sum += ((const float*)inputs[2])[unit];
      *y++ = kernel->has_relu && sum < 0 ? 0 : sum;
    }
  }
  return NULL;
}

const oned_plugin oned_backend = {
    .version = ONED_PLUGIN_VERSION,
    .custom_operators = (const char* const[]){"RepeatLast", NULL},
    .member_types = (const char* const[]){"dense", NULL},
    .claims = claims,
    .infer_shapes = infer_shapes,
    .describe_member = describe_member,
    .prepare = prepare,
    .run = run,
    .release = release,
};
