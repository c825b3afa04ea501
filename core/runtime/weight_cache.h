#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "core/base/bytes.h"

namespace oned {

/// Lets the plans of one program share packed weights, for as long as a kernel holds them.
class WeightCache {
 public:
  /// What `pack` makes of `source`. `layout` names everything else that the result depends on.
  std::shared_ptr<const Buffer> get(const Bytes& source, const std::string& layout,
                                    const std::function<Buffer()>& pack);

 private:
  std::map<std::pair<const std::byte*, std::string>, std::weak_ptr<const Buffer>> packed_;
};

}  // namespace oned
