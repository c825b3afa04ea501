#include "core/import/tensorflow/checkpoint.h"

#include <google/protobuf/io/coded_stream.h>

#include <bit>
#include <boost/crc.hpp>
#include <climits>
#include <cstring>
#include <iomanip>
#include <set>

#include "core/import/tensorflow/wire.h"
#include "proto/models/tensorflow.pb.h"

namespace oned::tensorflow {
namespace {

constexpr const char* kIndex = "variables/variables.index";
constexpr const char* kDamaged = "; the file is damaged, so copy or save the model again";

/// CRC-32C, scrambled as checkpoints store it.
bool has_checksum(std::string_view bytes, uint32_t stored) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  // Else no changed block would get further.
  if (std::getenv("ONED_FUZZ_ANY_CHECKSUM") != nullptr) return true;
#endif
  boost::crc_optimal<32, 0x1edc6f41, ~0U, ~0U, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xa282ead8 == stored;
}

/// Takes fields off the front of some bytes.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view bytes(uint64_t count) {
    require(count <= rest_.size(), "it is truncated", kDamaged);
    const std::string_view front = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return front;
  }
  uint32_t word() {
    uint32_t value = 0;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  uint64_t varint() {
    google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(rest_.data()),
                                              std::min<size_t>(rest_.size(), 16));
    uint64_t value = 0;
    require(in.ReadVarint64(&value), "it is truncated", kDamaged);
    bytes(in.CurrentPosition());
    return value;
  }

 private:
  std::string_view rest_;
};

using Visitor = std::function<void(const std::string& key, std::string_view value)>;

/// Visits the entries of the block of a sorted table that `handle` points to.
void scan_block(std::string_view table, Cursor handle, const Visitor& visit) {
  Cursor file(table);
  file.bytes(handle.varint());
  const std::string_view block = file.bytes(handle.varint());
  const char compression = file.bytes(1)[0];
  require(has_checksum({block.data(), block.size() + 1}, file.word()),
          "a block has a wrong checksum", kDamaged);
  require(compression == 0, "compressed blocks are not supported");
  require(block.size() >= 4, "it is truncated", kDamaged);
  const uint64_t restarts = Cursor(block.substr(block.size() - 4)).word();
  std::string key;
  for (Cursor entries(Cursor(block).bytes(block.size() - 4 * (restarts + 1))); !entries.at_end();) {
    const uint64_t shared = entries.varint(), added = entries.varint(), size = entries.varint();
    require(shared <= key.size() && shared + added <= 1 << 12, "a key is invalid", kDamaged);
    key.resize(shared);
    key += entries.bytes(added);
    visit(key, entries.bytes(size));
  }
}

std::map<std::string, std::string> read_table(std::string_view table) {
  constexpr size_t kFooter = 48;
  require(table.size() >= kFooter && table.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"),
          "it is truncated, or not a checkpoint's index");
  Cursor footer(table.substr(table.size() - kFooter));
  footer.varint();
  footer.varint();
  std::map<std::string, std::string> entries;
  scan_block(table, footer, [&](const std::string&, std::string_view handle) {
    scan_block(table, Cursor(handle), [&](const std::string& key, std::string_view value) {
      require(entries.emplace(key, value).second, "a key is repeated", kDamaged);
    });
  });
  return entries;
}

std::string shard_path(int64_t shard, int64_t count) {
  return concat("variables/variables.data-", std::setfill('0'), std::setw(5), shard, "-of-",
                std::setw(5), count);
}

void require_checksum(std::string_view bytes, uint32_t stored) {
  require(has_checksum(bytes, stored), "its checksum is wrong", kDamaged);
}

/// The lengths come first, then a checksum of theirs, then the characters.
Tensor read_strings(const TensorType& type, std::string_view stored, uint32_t checksum) {
  Cursor cursor(stored);
  std::vector<uint32_t> lengths;
  while (std::ssize(lengths) < type.elements()) lengths.push_back(cursor.varint());
  std::string checked(Bytes::of(lengths).text());
  checked += cursor.bytes(4);
  std::vector<std::string_view> strings;
  for (const uint32_t length : lengths) checked += strings.emplace_back(cursor.bytes(length));
  require_checksum(checked, checksum);
  return Tensor::of_strings(type.shape.dims(), strings);
}

/// Two variables may have one name, so only the code that assigns them tells their keys.
class KeyFinder {
 public:
  explicit KeyFinder(const Source& source) : source_(source) {}

  std::map<std::string, std::string> find() && {
    if (const std::optional<Edge> restore = find_tensor(source_.nodes, source_.restore_node)) {
      std::map<Edge, std::string> variables;
      for (int i = 0; i < std::ssize(source_.nodes); ++i) variables[{i}] = source_.nodes[i].name;
      for (const int node : nodes_before(source_.nodes, {restore->node}))
        visit(source_.nodes, source_.nodes[node], variables);
    }
    return std::move(keys_);
  }

 private:
  void visit(const SourceNodes& nodes, const SourceNode& node,
             const std::map<Edge, std::string>& variables) {
    const std::vector<std::string>& callee = node.attribute("f").texts;
    if (!callee.empty()) return visit_call(callee[0], node, variables);
    if (!node.type.starts_with("Assign") || node.inputs.size() != 2) return;
    Edge value = node.inputs[1];
    for (int i = 0; i < 8 && nodes[value.node].inputs.size() == 1; ++i)
      value = nodes[value.node].inputs[0];
    const SourceNode& restore = nodes[value.node];
    if (restore.type != "RestoreV2" || restore.inputs.size() < 2) return;
    const SourceNode& names = nodes[restore.inputs[1].node];
    if (!names.attribute("value").tensor || !variables.contains(node.inputs[0])) return;
    if (&names != decoded_) keys_listed_ = names.attribute("value").tensor();
    decoded_ = &names;
    if (keys_listed_.type.dtype == DType::kString && value.output < keys_listed_.type.elements())
      keys_[variables.at(node.inputs[0])] = keys_listed_.data.as<std::string_view>()[value.output];
  }

  void visit_call(const std::string& name, const SourceNode& call,
                  const std::map<Edge, std::string>& variables) {
    if (!source_.functions.contains(name) || depth_ > 8 || !called_.insert(name).second) return;
    const auto [nodes, routine] = source_.functions.at(name)();
    std::map<Edge, std::string> arguments;
    for (size_t i = 0; i < std::min(call.inputs.size(), routine.arguments.size()); ++i) {
      if (variables.contains(call.inputs[i]))
        arguments[routine.arguments[i]] = variables.at(call.inputs[i]);
    }
    ++depth_;
    for (const SourceNode& node : nodes) visit(nodes, node, arguments);
    --depth_;
    decoded_ = nullptr;
  }

  const Source& source_;
  std::map<std::string, std::string> keys_;
  std::set<std::string> called_;
  int depth_ = 0;
  /// One list of keys serves many assignments.
  const SourceNode* decoded_ = nullptr;
  Tensor keys_listed_;
};

}  // namespace

Checkpoint::Checkpoint(const Source& source, FileOpener open)
    : open_(std::move(open)), keys_(KeyFinder(source).find()) {
  const Bytes index = open_(kIndex);
  with_context(kIndex, [&] {
    entries_ = read_table(index.text());
    wire::CheckpointHeader header;
    require(entries_.contains("") && header.ParseFromString(entries_[""]), "it has no header");
    require(header.byte_order() == 0, "big-endian checkpoints are not supported");
    shard_count_ = header.shard_count();
  });
  // Also where only an optimizer's variables are cut off, which are never read.
  std::map<int64_t, std::pair<uint64_t, uint64_t>> last_entries;
  for (const auto& [key, encoded] : entries_) {
    if (wire::CheckpointEntry entry; !key.empty() && entry.ParseFromString(encoded)) {
      std::pair<uint64_t, uint64_t>& last = last_entries[entry.shard()];
      last = std::max(last, {entry.offset(), entry.size()});
    }
  }
  for (const auto& [shard, last] : last_entries) {
    const std::string path = shard_path(shard, shard_count_);
    const uint64_t size = open_(path).size();
    require(last.first <= size && last.second <= size - last.first, path, ": it is truncated",
            kDamaged);
  }
}

Tensor Checkpoint::read(const std::string& variable) const {
  const std::string& key = keys_.contains(variable) ? keys_.at(variable) : variable;
  require(entries_.contains(key), "the checkpoint has no value for the variable '", variable,
          "'; the folder 'variables' must come from the same save as the graph");
  return with_context("variable '" + key + "'", [&] { return read_entry(entries_.at(key)); });
}

Tensor Checkpoint::read_entry(std::string_view encoded) const {
  wire::CheckpointEntry entry;
  require(entry.ParseFromArray(encoded.data(), static_cast<int>(encoded.size())),
          "its entry is invalid", kDamaged);
  require(entry.slices().empty(), "it is partitioned, which is not supported; freeze the graph");
  const TensorType type = read_static_type(entry.type(), entry.shape());
  const std::string path = shard_path(entry.shard(), shard_count_);
  const Bytes shard = open_(path);
  return with_context(path, [&]() -> Tensor {
    Cursor file(shard.text());
    file.bytes(entry.offset());
    const std::string_view stored = file.bytes(entry.size());
    if (type.dtype == DType::kString) return read_strings(type, stored, entry.checksum());
    require(entry.size() == type.bytes(), entry.size(), " bytes do not make ", type, kDamaged);
    require_checksum(stored, entry.checksum());
    // A copy is aligned, and does not hold a mapping for each variable.
    return {type, Bytes::of(stored)};
  });
}

}  // namespace oned::tensorflow
