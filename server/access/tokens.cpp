#include "server/access/tokens.h"

#include <fcntl.h>
#include <openssl/rand.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/base/digest_of.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/lines.h"
#include "server/durable.h"
#include "server/log.h"
#include "server/refusal.h"

namespace oned {
namespace {

constexpr std::string_view kHeading = "oned tokens 1";
constexpr size_t kIdLength = 12, kMaxUserLength = 32;

/// It must not look like a uid, and becomes a folder's name.
bool is_user_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxUserLength &&
         std::islower(static_cast<unsigned char>(name[0])) != 0 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos;
}

/// Against another daemon's change at the same time.
Descriptor lock_beside(const std::filesystem::path& file) {
  Descriptor lock(open(concat(file.string(), ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) fail_with_errno("cannot change " + file.string());
  return lock;
}

}  // namespace

Role role_named(std::string_view name) {
  for (const Role role : {Role::kInfer, Role::kCompile, Role::kAdmin}) {
    if (role_name(role) == name) return role;
  }
  fail_as(ErrorKind::kUsage, "the roles are infer, compile and admin, not '", name, "'");
}

void Tokens::refresh() {
  struct stat status{};
  const bool exists = stat(file_.c_str(), &status) == 0;
  const std::string stamp = concat(status.st_ino, ' ', status.st_size, ' ', status.st_ctim.tv_sec,
                                   ' ', status.st_ctim.tv_nsec);
  if (stamp == stamp_) return;
  std::vector<Record> records;
  const Bytes content = exists ? map_file(file_) : Bytes::of(kHeading);
  std::string_view text = without_byte_order_mark(content.text());
  if (trim(take_line(text)) != kHeading) {
    log(Severity::kWarning, file_.string(), " does not start with '", kHeading, "'");
    refuse(Code::kInternal, "the daemon's file of tokens is damaged");
  }
  for (int number = 2; !text.empty(); ++number) {
    std::istringstream words(std::string(take_line(text)));
    Record record;
    std::string mark;
    if (!(words >> *record.token.mutable_id())) continue;
    words >> *record.token.mutable_user() >> *record.token.mutable_role() >> record.hash >> mark;
    record.token.set_revoked(!mark.empty());
    if (is_user_name(record.token.user()) && !record.hash.empty()) {
      records.push_back(std::move(record));
    } else {
      log(Severity::kWarning, file_.string(), ": line ", number,
          " is no token, and is passed over");
    }
  }
  records_ = std::move(records);
  stamp_ = stamp;
}

void Tokens::save() {
  std::string text = concat(kHeading, '\n');
  for (const auto& [token, hash] : records_) {
    text += concat(token.id(), ' ', token.user(), ' ', token.role(), ' ', hash,
                   token.revoked() ? " revoked\n" : "\n");
  }
  stamp_.clear();
  write_durably(file_, text);
}

Caller Tokens::bearer_of(std::string_view secret) {
  // A secret has 256 random bits, so a fast hash will do, and comparing hashes tells nothing of it.
  const std::string hash = digest_of(trim(secret));
  const std::lock_guard lock(mutex_);
  refresh();
  const auto record = std::ranges::find(records_, hash, &Record::hash);
  if (record == records_.end())
    refuse(Code::kUnauthenticated, "the token is not known to this daemon");
  if (record->token.revoked())
    refuse(Code::kUnauthenticated, "the token ", record->token.id(), " has been revoked");
  return {record->token.user(), role_named(record->token.role())};
}

v1::Token Tokens::create(const std::string& user, const std::string& role) {
  role_named(role);
  require_valid(is_user_name(user), "a user's name has up to ", kMaxUserLength,
                " lower-case letters, digits, '_' and '-', and starts with a letter");
  std::string noise(32, '\0');
  require(RAND_bytes(reinterpret_cast<unsigned char*>(noise.data()), std::ssize(noise)) == 1,
          "there are no random bytes");
  const std::string secret = "oned_" + digest_of(noise), hash = digest_of(secret);
  v1::Token token;
  token.set_id(hash.substr(0, kIdLength));
  token.set_user(user);
  token.set_role(role);
  const std::lock_guard lock(mutex_);
  const Descriptor others = lock_beside(file_);
  refresh();
  records_.push_back({token, hash});
  save();
  token.set_secret(secret);
  return token;
}

v1::Token Tokens::revoke(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const Descriptor others = lock_beside(file_);
  refresh();
  const auto record =
      std::ranges::find(records_, id, [](const Record& it) { return it.token.id(); });
  // Not quoted, since it may be a secret that was given by mistake.
  if (record == records_.end())
    refuse(Code::kNotFound, "no token has that id; `onecc token list` has them");
  record->token.set_revoked(true);
  save();
  return record->token;
}

v1::TokenList Tokens::list() {
  const std::lock_guard lock(mutex_);
  refresh();
  v1::TokenList list;
  for (const Record& record : records_) *list.add_tokens() = record.token;
  return list;
}

}  // namespace oned
