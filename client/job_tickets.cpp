#include "client/job_tickets.h"

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/options/address.h"
#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr std::chrono::days kKeptTime{365};

fs::path folder() { return default_state_dir() / "tickets"; }

fs::path ticket_file(const std::string& job) {
  require(v1::is_job_id(job), "'", job, "' is not a job's id");
  return folder() / job;
}

}  // namespace

v1::Ticket make_ticket(const std::vector<Invocation>& steps, const fs::path& variant_folder) {
  const auto place = [&](const std::string& written) {
    fs::path path = user_path(written);
    if (variant_folder.empty()) return path;
    const fs::path inside = path.lexically_normal().lexically_relative(fs::current_path());
    return variant_folder /
           (*inside.begin() != ".." ? inside : path.lexically_normal().relative_path());
  };
  v1::Ticket ticket;
  ticket.set_format(kFormat);
  ticket.set_makes_folders(!variant_folder.empty());
  for (const Invocation& step : steps) {
    v1::Ticket::Step& entry = *ticket.add_steps();
    entry.set_command(std::string(step.command->name));
    for (const Option& option : step.command->options) {
      const std::string written = option.is_output() ? step.output_path(option) : "";
      if (!written.empty()) (*entry.mutable_outputs())[std::string(option.name)] = place(written);
    }
    const std::string beside = step.arguments.one(step.command->log_beside);
    if (!beside.empty()) entry.set_log(place(beside).string() + ".log");
  }
  return ticket;
}

void prepare_tickets() {
  create_private_folder(default_state_dir());
  create_private_folder(folder());
}

void store_ticket(const std::string& job, const v1::Ticket& ticket) {
  write_file(ticket_file(job), ticket.SerializeAsString());
}

std::optional<v1::Ticket> find_ticket(const std::string& job) {
  if (!exists(ticket_file(job))) return std::nullopt;
  v1::Ticket ticket;
  require(ticket.ParseFromString(std::string(map_file(ticket_file(job)).text())) &&
              ticket.format() == kFormat,
          ticket_file(job).string(), " is damaged, or of another version");
  return ticket;
}

void drop_old_tickets() {
  std::error_code has_none;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder(), has_none)) {
    if (fs::file_time_type::clock::now() - entry.last_write_time() > kKeptTime)
      remove(entry.path());
  }
}

}  // namespace oned
