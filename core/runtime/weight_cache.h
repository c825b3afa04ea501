#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/bytes.h"

namespace oned {

/// Lets the plans of one program share packed weights, for as long as a kernel holds them.
class WeightCache {
 public:
  /// What `pack` makes of `source`. `layout` names everything else that the result depends on.
  std::shared_ptr<const Buffer> get(const Bytes& source, const std::string& layout,
                                    const std::function<Buffer()>& pack);
  /// The same for another type, such as a device's buffer. `layout` must tell the types apart.
  template <class Packed>
  std::shared_ptr<Packed> get_as(const Bytes& source, const std::string& layout,
                                 const std::function<std::shared_ptr<Packed>()>& pack) {
    return std::static_pointer_cast<Packed>(get_any(source, layout, pack));
  }
  /// Of the buffers from get() that are still held.
  size_t bytes() const;

 private:
  std::shared_ptr<void> get_any(const Bytes& source, const std::string& layout,
                                const std::function<std::shared_ptr<void>()>& pack);

  std::map<std::pair<const std::byte*, std::string>, std::weak_ptr<void>> packed_;
  std::vector<std::weak_ptr<const Buffer>> buffers_;
};

}  // namespace oned
