#include "server/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/base/file.h"
#include "proto/oned/v1/worker.pb.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

// Debian 12's header ends at Landlock's second version.
constexpr uint64_t kTruncate = 1U << 14, kDeviceControl = 1U << 15;
constexpr int kScopesSignals = 6;
constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kWrite = kRead | kTruncate | LANDLOCK_ACCESS_FS_WRITE_FILE |
                            LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                            LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                            LANDLOCK_ACCESS_FS_REFER;
constexpr uint64_t kOfFiles = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                              LANDLOCK_ACCESS_FS_EXECUTE | kTruncate | kDeviceControl;

constexpr const char* kSystemFolders[] = {"/usr", "/lib", "/lib64", "/bin"};
constexpr const char* kFacts[] = {"/etc/ld.so.cache", "/etc/localtime", "/proc", "/sys",
                                  "/dev/urandom"};
constexpr const char* kVendorFacts[] = {"/dev/random", "/dev/zero", "/etc/group", "/etc/os-release",
                                        "/etc/passwd"};
constexpr const char* kNetworkFacts[] = {
    "/etc/gai.conf",    "/etc/host.conf", "/etc/hosts",     "/etc/nsswitch.conf",
    "/etc/resolv.conf", "/etc/services",  "/etc/ssl/certs", "/etc/ssl/openssl.cnf"};
/// Those of GPUs and NPUs.
constexpr std::string_view kDevices[] = {"accel", "dri", "dxg", "kfd", "kgsl", "mali", "nvidia"};

int landlock_version() {
  return std::max<int>(
      0, syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION));
}

bool has_seccomp() {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) < 0 && errno == EFAULT;
}

class FileRules {
 public:
  explicit FileRules(int version) {
    const int rights = version >= 5 ? 16 : version >= 3 ? 15 : version == 2 ? 14 : 13;
    known_ = (uint64_t{1} << rights) - 1;
    // Files, the network, which seccomp sees to, and signals and sockets that leave the sandbox.
    const uint64_t handled[] = {known_, 0, version >= kScopesSignals ? 3U : 0U};
    rules_ = Descriptor(
        static_cast<int>(syscall(SYS_landlock_create_ruleset, handled, sizeof handled, 0)));
    if (!rules_) fail_with_errno("cannot use Landlock");
  }

  /// One that is absent is passed over.
  void allow(const fs::path& path, uint64_t rights) const {
    const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
    if (!file) return;
    const landlock_path_beneath_attr rule = {
        rights & known_ & (is_directory(path) ? known_ : kOfFiles), file.get()};
    if (syscall(SYS_landlock_add_rule, rules_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
      fail_with_errno("cannot let a worker use " + path.string());
    }
  }

  void enforce() const {
    if (syscall(SYS_landlock_restrict_self, rules_.get(), 0) != 0)
      fail_with_errno("cannot use Landlock");
  }

 private:
  uint64_t known_ = 0;
  Descriptor rules_;
};

bool runs_programs(const v1::Confinement& confinement) {
  return confinement.has_devices() || confinement.is_for_vendor();
}

void restrict_files(int version, const v1::Confinement& confinement, const fs::path& cache_folder) {
  const FileRules rules(version);
  const uint64_t programs = kRead | (runs_programs(confinement) ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
  for (const char* folder : kSystemFolders) rules.allow(folder, programs);
  for (const char* path : kFacts) rules.allow(path, kRead);
  rules.allow(".", kRead);  // Its inputs are links to blobs that other users may have too.
  for (const fs::path& path :
       {fs::path("outputs"), fs::path("tmp"), fs::path("/dev/null"), cache_folder})
    rules.allow(path, kWrite);
  for (const std::string& path : confinement.readable()) rules.allow(path, programs);
  for (const std::string& path : confinement.writable()) rules.allow(path, kWrite | kDeviceControl);
  if (confinement.is_for_vendor()) {
    rules.allow("tmp",
                kWrite | programs | LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_MAKE_FIFO);
    for (const char* path : kVendorFacts) rules.allow(path, kRead);
  }
  if (confinement.has_network()) {
    for (const char* path : kNetworkFacts) rules.allow(path, kRead);
  }
  // Calibrating and verifying run custom operators.
  if (const char* plugins = std::getenv("ONED_PLUGIN_DIR")) rules.allow(plugins, kRead);
  if (confinement.has_devices()) {
    rules.allow("/etc/OpenCL", kRead);
    if (const char* vendors = std::getenv("OCL_ICD_VENDORS")) rules.allow(vendors, kRead);
    std::error_code has_none;
    for (const fs::path& node : fs::directory_iterator("/dev", has_none)) {
      const auto names_it = [&](std::string_view name) {
        return node.filename().string().starts_with(name);
      };
      if (std::ranges::any_of(kDevices, names_it))
        rules.allow(node, kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | kDeviceControl);
    }
  }
  rules.enforce();
}

void restrict_calls(const v1::Confinement& confinement, int landlock) {
  // The network; other processes; leaving the process group; what Landlock does not see of files.
  std::vector<const char*> refused = {"io_uring_setup",
                                      "ptrace",
                                      "process_vm_readv",
                                      "process_vm_writev",
                                      "pidfd_getfd",
                                      "setsid",
                                      "setpgid",
                                      "chown",
                                      "lchown",
                                      "fchown",
                                      "fchownat",
                                      "setxattr",
                                      "lsetxattr",
                                      "fsetxattr",
                                      "removexattr",
                                      "lremovexattr",
                                      "fremovexattr",
                                      "truncate",
                                      "open_by_handle_at",
                                      "mount",
                                      "unshare",
                                      "setns",
                                      "bpf",
                                      "keyctl",
                                      "add_key",
                                      "perf_event_open",
                                      "init_module",
                                      "finit_module",
                                      "kexec_load",
                                      "reboot",
                                      "shmget",
                                      "msgget"};
  if (!confinement.has_network()) refused.push_back("socket");
  if (!runs_programs(confinement)) refused.insert(refused.end(), {"execve", "execveat"});
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                      seccomp_release);
  require(filter != nullptr, "cannot use seccomp");
  for (const char* name : refused)
    seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 0);
  // A Unix socket would reach the daemon as its own user.
  const scmp_arg_cmp is_local = {0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_UNIX};
  if (confinement.has_network())
    seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), 1, &is_local);
  for (const int call : {SCMP_SYS(kill), SCMP_SYS(tgkill), SCMP_SYS(rt_sigqueueinfo)}) {
    // A driver's processes signal each other, which Landlock can tell from the rest.
    if (confinement.is_for_vendor() && landlock >= kScopesSignals) break;
    const scmp_datum_t own = call == SCMP_SYS(kill) ? 0 : getpid();  // 0 is its process group.
    const scmp_arg_cmp is_another = {0, SCMP_CMP_NE, own, 0};
    seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM), call, 1, &is_another);
  }
  constexpr int kFchmodat2 = 452;
  seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(ENOSYS), kFchmodat2, 0);
  // Copying a file asks for these, so they succeed and do nothing.
  seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(0), SCMP_SYS(fchmod), 0);
  for (const char* name : {"chmod", "fchmodat"}) {
    seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(confinement.is_for_vendor() ? 0 : EPERM),
                     seccomp_syscall_resolve_name(name), 0);
  }
  require(seccomp_load(filter.get()) == 0, "cannot use seccomp");
}

}  // namespace

std::string available_confinement() {
  std::vector<std::string> parts;
  if (const int version = landlock_version()) parts.push_back(concat("landlock ", version));
  if (has_seccomp()) parts.emplace_back("seccomp");
  return parts.empty() ? "none" : join(parts);
}

void confine_this_process(const v1::Confinement& confinement, const fs::path& cache_folder) {
  const fs::path temporary = fs::absolute("tmp");
  create_directory(temporary);
  setenv("TMPDIR", temporary.c_str(), 1);
  for (const char* variable : {"HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR"}) {
    setenv(variable, (cache_folder.empty() ? temporary : cache_folder).c_str(), 1);
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const int landlock = landlock_version();
  if (landlock > 0) restrict_files(landlock, confinement, cache_folder);
  if (has_seccomp()) restrict_calls(confinement, landlock);
}

fs::path cache_folder_of(const Caller& caller, const fs::path& cache) {
  if (cache.empty() || caller.is_admin()) return cache;
  const fs::path own = cache.parent_path() / "user_caches" / caller.user;
  create_directories(own);
  return own;
}

}  // namespace oned
