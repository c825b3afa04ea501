#pragma once

// FlatBuffers' types as ours, for this folder's sources only. Any vector or string may be absent.

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace oned::flat {

using Builder = flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using flatbuffers::Table;
using flatbuffers::Vector;

/// The most bytes that a FlatBuffer can span.
constexpr size_t kMaxSize = FLATBUFFERS_MAX_BUFFER_SIZE - 1;

inline std::string text(const flatbuffers::String* string) {
  return string != nullptr ? string->str() : std::string();
}

/// Copies bytewise, because real files have 64-bit vectors that are not aligned.
template <class T>
std::vector<T> values(const Vector<T>* vector) {
  if (vector == nullptr || vector->size() == 0) return {};
  std::vector<T> all(vector->size());
  std::memcpy(all.data(), vector->Data(), all.size() * sizeof(T));
  return all;
}

template <class T>
std::vector<const T*> tables(const Vector<Offset<T>>* vector) {
  if (vector == nullptr) return {};
  return {vector->begin(), vector->end()};
}

/// Leaves an empty vector out.
template <class T>
auto vector_if_any(Builder& builder, const std::vector<T>& values) {
  return values.empty() ? decltype(builder.CreateVector(values))() : builder.CreateVector(values);
}

/// A generated table's raw slots.
template <class Generated>
const Table& slots(const Generated& table) {
  return reinterpret_cast<const Table&>(table);
}

/// Sees at most the first 2 GiB: anything past them is payloads.
inline flatbuffers::Verifier verifier_of(const Bytes& file) {
  const size_t size = std::min(file.size(), kMaxSize);
  flatbuffers::Verifier::Options options;
  options.max_tables = static_cast<flatbuffers::uoffset_t>(size);
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(file.data()), size, options);
}

}  // namespace oned::flat
