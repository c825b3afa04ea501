#pragma once

#include <map>
#include <mutex>

#include "client/service/link.h"

namespace oned::service {

/// A client's shared memory. An object has a name only while the daemon opens it, so that nothing
/// is left if the app dies. Thread-safe.
class SharedBuffers {
 public:
  struct Place {
    std::string region;
    size_t offset;
  };

  explicit SharedBuffers(const Link& link) : link_(link) {}
  ~SharedBuffers();

  void* create(size_t bytes);
  void free(void* start) noexcept;
  /// None unless all these bytes lie in one buffer.
  std::optional<Place> find(const void* data, size_t bytes) const;
  /// For a daemon that has lost that region. Its address and its contents stay.
  void renew(const std::string& region, const Link::Terms& terms);

 private:
  struct Buffer {
    size_t bytes;
    std::string region;
  };

  /// Puts a new object at `start`, or anywhere if that is null.
  std::byte* share(std::byte* start, Buffer& buffer, const Link::Terms& terms) const;

  const Link& link_;
  mutable std::mutex mutex_;
  std::map<std::byte*, Buffer, std::less<>> buffers_;
};

}  // namespace oned::service
