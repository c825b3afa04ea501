/* The interface between oned and a backend in a shared library, libbackend_<name>.so.
 * It is C99, and all that a plug-in needs of oned. docs/plugins.md is its manual. */
#ifndef ONED_PLUGIN_H
#define ONED_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises with every change to this file's types. oned refuses a plug-in with another. */
#define ONED_PLUGIN_VERSION 1

#define ONED_MAX_RANK 12
#define ONED_MAX_PORTS 64

/* The usual element types. All are numbered as TensorType is in circle files. */
enum {
  ONED_FLOAT32 = 0,
  ONED_FLOAT16 = 1,
  ONED_INT32 = 2,
  ONED_UINT8 = 3,
  ONED_INT64 = 4,
  ONED_BOOL = 6,
  ONED_INT16 = 7,
  ONED_INT8 = 9
};

typedef struct oned_shape {
  int32_t rank;
  int64_t dims[ONED_MAX_RANK];
} oned_shape;

/* Its elements lie densely, in row-major order. */
typedef struct oned_tensor {
  /* Null for an omitted input, whose other fields are 0. */
  const char* name;
  int32_t type;
  oned_shape shape;
  /* real = scale * (stored - zero_point). There are none, one, or one per index of the axis. */
  size_t scale_count;
  const float* scales;
  const int64_t* zero_points;
  int32_t quantized_axis;
  /* A constant's elements, or null. */
  const void* constant;
} oned_tensor;

/* A field of a builtin operator's options, by its name in circle's schema. */
typedef struct oned_attribute {
  const char* name;
  /* A number, an enumerator's number or a list of numbers. For a string there are none. */
  size_t count;
  const double* values;
  const char* text;
} oned_attribute;

/* It and all that it points to last for the call. Those given to `prepare` last until `release`. */
typedef struct oned_operator {
  /* A builtin's name, such as "CONV_2D", a custom operator's code, or a member's type. */
  const char* type;
  size_t input_count;
  const oned_tensor* inputs;
  size_t output_count;
  const oned_tensor* outputs;
  size_t attribute_count;
  const oned_attribute* attributes;
  /* A custom operator's options, as the file has them, or the whole of a precompiled member. */
  size_t data_size;
  const void* data;
} oned_operator;

/* What a precompiled member takes and gives. What the tensors point to must last until this thread
 * next calls the plug-in. Their `constant` is not read. */
typedef struct oned_ports {
  size_t input_count;
  oned_tensor inputs[ONED_MAX_PORTS];
  size_t output_count;
  oned_tensor outputs[ONED_MAX_PORTS];
} oned_ports;

/* Null for success. Else it is a message for the user, which must last until this thread next calls
 * the plug-in. */
typedef const char* oned_error;

/* Any thread may call any function, also two at once. Only `prepare` and `run` are required. */
typedef struct oned_plugin {
  /* ONED_PLUGIN_VERSION. It is the first field in every version. */
  uint32_t version;

  /* The codes of the custom operators, and the types of the precompiled members, that it runs.
   * Each list ends with null, or is null. */
  const char* const* custom_operators;
  const char* const* member_types;

  /* Called once, before any function below. It may name the hardware and its driver in `identity`,
   * so that times that were measured on other hardware are not used. */
  oned_error (*open)(const char** identity);

  /* Whether it runs this builtin operator: 1 or 0. */
  int (*claims)(const oned_operator* op);
  /* Sets a shape for each output of a custom operator. They start as the file has them, with -1 for
   * an unknown size or rank. Without this function they stay so. */
  oned_error (*infer_shapes)(const oned_operator* op, oned_shape* outputs);
  /* Fills `ports`, which starts zeroed. Required if there are member types. */
  oned_error (*describe_member)(const char* type, const void* data, size_t size, oned_ports* ports);

  /* Gets ready for an operator with static shapes. What it puts in `kernel` is handed back below.
   * If it fails, a builtin operator goes to another backend. */
  oned_error (*prepare)(const oned_operator* op, void** kernel);
  /* The addresses, in the host's memory, of each input (null if omitted) and each output. */
  oned_error (*run)(void* kernel, const void* const* inputs, void* const* outputs);
  void (*release)(void* kernel);
} oned_plugin;

/* The one symbol that a plug-in defines. */
extern __attribute__((visibility("default"))) const oned_plugin oned_backend;

#ifdef __cplusplus
}
#endif

#endif
