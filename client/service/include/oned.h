/* A client of oned's inference service. docs/client-library.md is the reference.
 *
 * Any number of threads may use one client. It connects when it is first used, and again whenever
 * the daemon has restarted. No function throws or aborts.
 */
#ifndef ONED_H
#define ONED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum oned_status {
  ONED_OK = 0,
  /* A wrong name, type, shape or size, or a null pointer. */
  ONED_INVALID = 1,
  ONED_NOT_FOUND = 2,
  ONED_DEADLINE_PASSED = 3,
  /* A queue or a quota is full. Nothing has run, and a retry may help. */
  ONED_BUSY = 4,
  /* The daemon, or the model, has not come back in time. */
  ONED_UNAVAILABLE = 5,
  /* The sequence has to be started again. */
  ONED_STATE_LOST = 6,
  ONED_DENIED = 7,
  ONED_FAILED = 8
} oned_status;

/* Why this thread's last failed call failed. It lasts until the next one does. */
const char* oned_last_error(void);

typedef struct oned_client oned_client;

/* `address` is unix:PATH, HOST:PORT or tls:HOST:PORT. NULL finds the daemon as onecc does, but
 * starts none. */
oned_status oned_client_create(const char* address, oned_client** client);
/* How long a call waits for an absent daemon. At first that is 10 seconds. */
void oned_client_set_patience(oned_client* client, uint32_t milliseconds);
void oned_client_free(oned_client* client);

/* A tensor, in row-major order. A BYTES element is its length as a uint32_t, and then its bytes. */
typedef struct oned_array {
  const char* name;
  /* The protocol's name, such as "FP32" or "INT8". */
  const char* datatype;
  size_t rank;
  const int64_t* shape;
  const void* data;
  size_t bytes;
} oned_array;

typedef struct oned_port {
  const char* name;
  const char* datatype;
  size_t rank;
  /* -1 where a request chooses. */
  const int64_t* shape;
  /* Of a port that is quantized with one scale. Else 0. */
  float scale;
  int32_t zero_point;
} oned_port;

typedef struct oned_model {
  size_t input_count;
  const oned_port* inputs;
  size_t output_count;
  const oned_port* outputs;
} oned_model;

oned_status oned_describe(oned_client* client, const char* name, const oned_model** model);
void oned_model_free(const oned_model* model);

/* Zeroed memory that the daemon can reach, if it runs on this machine. An input or an output that
 * lies in it is not sent over the socket. While a call uses it, no other thread may write to it. */
oned_status oned_buffer_create(oned_client* client, size_t bytes, void** buffer);
/* Freeing the client frees its buffers too. */
void oned_buffer_free(oned_client* client, void* buffer);

typedef struct oned_output {
  const char* name;
  /* Where it goes. With NULL, the result holds it. */
  void* data;
  size_t capacity;
} oned_output;

enum {
  ONED_SEQUENCE_START = 1,
  ONED_SEQUENCE_END = 2,
  /* Asks for quantized outputs as FP32. A quantized input always takes FP32 too. */
  ONED_DEQUANTIZE = 4
};

/* What is zero takes its default. */
typedef struct oned_request {
  /* sizeof(oned_request), so that later versions can add members. */
  size_t size;
  const char* model;
  int64_t version;
  size_t input_count;
  const oned_array* inputs;
  /* None stands for all. */
  size_t output_count;
  const oned_output* outputs;
  /* For the whole call, reconnecting included. */
  uint64_t timeout_microseconds;
  /* Unique among your user's streams of this model. */
  uint64_t sequence;
  /* From 1, the most urgent, to 9. */
  uint32_t priority;
  uint32_t flags;
} oned_request;

typedef struct oned_result {
  int64_t version;
  size_t output_count;
  const oned_array* outputs;
} oned_result;

/* `result` may be NULL if every output has a place. If the link breaks, the request is sent again,
 * unless it continues a sequence. */
oned_status oned_infer(oned_client* client, const oned_request* request,
                       const oned_result** result);
void oned_result_free(const oned_result* result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
