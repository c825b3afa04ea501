#include "server/access/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "core/base/error.h"
#include "core/base/file.h"

namespace oned {
namespace {

constexpr long kDay = 24 * 3600, kDays = 825;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(bool has_worked) { require(has_worked, "OpenSSL cannot make the certificate"); }

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const Owned<ASN1_OCTET_STRING> number(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free);
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '*';
    };
    if (!number && !std::ranges::all_of(host, is_plain))
      fail_as(ErrorKind::kUsage, "'", host, "' is no host's name or address");
    names.push_back((number ? "IP:" : "DNS:") + host);
  }
  return join(names, ",");
}

template <class Write>
std::string pem_text(const Write& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_vfree);
  check(memory && write(memory.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &text));
  return {text, size};
}

}  // namespace

void make_certificate(const TlsFiles& files, const std::vector<std::string>& hosts) {
  if (hosts.empty())
    fail_as(ErrorKind::kUsage, "--init needs the names that clients reach the daemon by");
  for (const std::filesystem::path& file : {files.certificate, files.key}) {
    require(!exists(file), file.string(), " exists; `onecc token create` makes more tokens");
  }
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  check(key && owner);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::random_device()() + uint64_t{1});
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), kDays * kDay);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("oned"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_set_pubkey(certificate, key.get());
  for (const auto& [kind, value] : {std::pair(NID_subject_alt_name, alternative_names(hosts)),
                                    {NID_basic_constraints, "critical,CA:FALSE"},
                                    {NID_ext_key_usage, "serverAuth"}}) {
    const Owned<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()), X509_EXTENSION_free);
    check(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  check(X509_sign(certificate, key.get(), EVP_sha256()) > 0);

  const mode_t usual = umask(0077);
  write_file(files.key, pem_text([&](BIO* out) {
               return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr,
                                               nullptr);
             }));
  umask(usual);
  write_file(files.certificate,
             pem_text([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }));
}

}  // namespace oned
