// The one function of libflatbuffers that reading a model needs. The host has none for the target.

#include <flatbuffers/reflection.h>

// NOLINTNEXTLINE(readability-identifier-naming)
int64_t flatbuffers::GetAnyValueI(reflection::BaseType type, const uint8_t* data) {
  if (type == reflection::Byte) return ReadScalar<int8_t>(data);
  if (type == reflection::Short) return ReadScalar<int16_t>(data);
  if (type == reflection::Int) return ReadScalar<int32_t>(data);
  int64_t value = 0;
  std::memcpy(&value, data, GetTypeSize(type));
  return value;
}
