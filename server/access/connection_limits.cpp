#include "server/access/connection_limits.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "core/base/error.h"

namespace oned {
namespace {

constexpr size_t kMaxSurplus = 64;
constexpr std::chrono::seconds kSurplusTime{2};

}  // namespace

std::string ConnectionLimits::admit(int connection, const std::string& source) {
  std::string obstacle = obstacle_for(source);
  if (obstacle.empty()) {
    by_source_[source].emplace_back(connection);
    ++count_;
  } else {
    end_soon(connection);
  }
  return obstacle;
}

void ConnectionLimits::forget_closed(std::vector<SocketId>& sockets) {
  count_ -= std::erase_if(sockets, [](const SocketId& socket) { return !socket.is_open(); });
}

std::string ConnectionLimits::obstacle_for(const std::string& source) {
  const auto own = by_source_.find(source);
  if (own != by_source_.end() && own->second.size() >= settings_.per_source) {
    forget_closed(own->second);
    if (own->second.size() >= settings_.per_source) {
      return concat(source, " has ", own->second.size() + 1,
                    " connections, and the daemon's --user_connections is ", settings_.per_source);
    }
  }
  if (count_ < settings_.total) return "";
  for (auto& [name, sockets] : by_source_) forget_closed(sockets);
  std::erase_if(by_source_, [](const auto& entry) { return entry.second.empty(); });
  if (count_ < settings_.total) return "";
  return concat("there are ", count_ + 1, " connections, and the daemon's --max_connections is ",
                settings_.total);
}

void ConnectionLimits::end_soon(int connection) {
  if (surplus_.size() == kMaxSurplus) {
    shutdown(surplus_.front()->get(), SHUT_RDWR);
    surplus_.pop_front();
  }
  const auto copy = std::make_shared<Descriptor>(fcntl(connection, F_DUPFD_CLOEXEC, 0));
  if (!*copy) fail_with_errno("it is one too many");
  surplus_.push_back(copy);
  timers_.at(TaskThread::Clock::now() + kSurplusTime, [weak = std::weak_ptr(copy)] {
    if (const std::shared_ptr socket = weak.lock()) shutdown(socket->get(), SHUT_RDWR);
  });
}

}  // namespace oned
