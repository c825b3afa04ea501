/* Runs a model in this process. Usage: with_nnfw MODEL INPUT... OUTPUT...
 * The files hold raw elements. The library itself says what went wrong. */

#include <nnfw.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  if (!(condition)) exit(EXIT_FAILURE)
#define CALL(call) CHECK((call) == NNFW_STATUS_NO_ERROR)

static size_t bytes_of(const nnfw_tensorinfo* info) {
  static const size_t element_bytes[] = {4, 4, 1, 1, 1, 8, 1, 2};
  size_t bytes = element_bytes[info->dtype];
  for (int axis = 0; axis < info->rank; ++axis) bytes *= (size_t)info->dims[axis];
  return bytes;
}

int main(int argc, char** argv) {
  nnfw_session* session;
  nnfw_tensorinfo info;
  uint32_t inputs, outputs;
  CHECK(argc > 1);
  CALL(nnfw_create_session(&session));
  CALL(nnfw_load_model_from_file(session, argv[1]));
  CALL(nnfw_prepare(session));
  CALL(nnfw_input_size(session, &inputs));
  CALL(nnfw_output_size(session, &outputs));
  CHECK((uint32_t)argc == 2 + inputs + outputs);

  void* buffers[inputs + outputs];
  for (uint32_t i = 0; i < inputs; ++i) {
    CALL(nnfw_input_tensorinfo(session, i, &info));
    FILE* file = fopen(argv[2 + i], "rb");
    buffers[i] = malloc(bytes_of(&info));
    CHECK(file && buffers[i] && fread(buffers[i], bytes_of(&info), 1, file) == 1 && !fclose(file));
    CALL(nnfw_set_input(session, i, info.dtype, buffers[i], bytes_of(&info)));
  }
  for (uint32_t i = 0; i < outputs; ++i) {
    CALL(nnfw_output_tensorinfo(session, i, &info));
    buffers[inputs + i] = malloc(bytes_of(&info));
    CALL(nnfw_set_output(session, i, info.dtype, buffers[inputs + i], bytes_of(&info)));
  }
  CALL(nnfw_run(session));
  for (uint32_t i = 0; i < outputs; ++i) {
    CALL(nnfw_output_tensorinfo(session, i, &info));
    FILE* file = fopen(argv[2 + inputs + i], "wb");
    CHECK(file && fwrite(buffers[inputs + i], bytes_of(&info), 1, file) == 1 && !fclose(file));
  }
  nnfw_close_session(session);
  for (uint32_t i = 0; i < inputs + outputs; ++i) free(buffers[i]);
  return EXIT_SUCCESS;
}
