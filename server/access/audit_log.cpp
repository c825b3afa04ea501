#include "server/access/audit_log.h"

#include <iomanip>

#include "core/base/error.h"
#include "server/json_messages.h"
#include "server/log.h"

namespace oned {
namespace {

constexpr int kFormat = 1;
/// Then it takes the place of the one before it.
constexpr std::streamoff kMaxBytes = 64 << 20;
constexpr size_t kMaxTextBytes = 64 << 10, kMaxRefusalBytes = 256;
/// So that a stranger cannot quickly push the other records out.
constexpr int kRefusalsPerSecond = 10;

}  // namespace

AuditLog::AuditLog(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::app) {
  if (!file_) fail_with_errno("cannot write " + path_.string());
}

void AuditLog::record(const Caller& caller, std::string_view action, std::string_view subject,
                      Code result) {
  const std::time_t now = std::time(nullptr);
  const bool is_refusal = result == Code::kUnauthenticated || result == Code::kDenied;
  std::tm parts{};
  const std::string line =
      compact_text({{"format", kFormat},
                    {"time", concat(std::put_time(gmtime_r(&now, &parts), "%FT%TZ"))},
                    {"user", caller.user},
                    {"role", role_name(caller.role)},
                    {"from", caller.origin},
                    {"action", action.substr(0, 200)},
                    {"subject", subject.substr(0, is_refusal ? kMaxRefusalBytes : kMaxTextBytes)},
                    {"result", code_name(result)}});
  const std::lock_guard lock(mutex_);
  if (std::exchange(second_, now) != now) refusals_ = 0;
  if (is_refusal && ++refusals_ > kRefusalsPerSecond) return;
  if (!(file_ << line << '\n' << std::flush))
    log(Severity::kWarning, "cannot write ", path_.string());
  if (file_ && file_.tellp() < kMaxBytes) return;
  std::error_code stays;
  if (file_) rename(path_, concat(path_.string(), ".old"), stays);
  file_ = std::ofstream(path_, std::ios::app);
}

}  // namespace oned
