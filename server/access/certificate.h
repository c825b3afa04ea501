#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace oned {

struct TlsFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
};

/// A key, and a certificate that it has signed for these names and addresses. Fails if either
/// exists.
void make_certificate(const TlsFiles& files, const std::vector<std::string>& hosts);

}  // namespace oned
