#include "core/base/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <iomanip>

#include "core/base/error.h"

namespace oned {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1,
          "OpenSSL does not provide SHA-256");
}

void Sha256::update(std::span<const std::byte> bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  std::ostringstream text;
  for (const int byte : digest) text << std::hex << std::setfill('0') << std::setw(2) << byte;
  return text.str();
}

}  // namespace oned
