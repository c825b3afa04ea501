#include "core/formats/hdf5_samples.h"

#include "core/base/file.h"

namespace oned {
namespace {

Hdf5Object open_file(const std::filesystem::path& path) {
  try {
    return Hdf5Object::open(map_file(path));
  } catch (const Error& error) {
    fail(error.what(), "; for a list of raw files, give --input_data_format list");
  }
}

/// `name`, which `group` must have.
std::string listed(const Hdf5Object& group, std::string name) {
  require(group.has(name), "there is no ", group.path(), '/', name,
          "; the layout must be /value/<sample>/<input>, both numbered from 0");
  return name;
}

Hdf5Object subgroup(const Hdf5Object& group, std::string name) {
  return group.group(listed(group, std::move(name)));
}

}  // namespace

Hdf5Samples::Hdf5Samples(const std::filesystem::path& path)
    : values_(subgroup(open_file(path), "value")) {}

Hdf5Samples::Hdf5Samples(const Bytes& file) : values_(subgroup(Hdf5Object::open(file), "value")) {}

std::vector<Tensor> Hdf5Samples::read(int64_t sample) const {
  const Hdf5Object group = is_test_case_ ? values_ : subgroup(values_, concat(sample));
  std::vector<Tensor> tensors;
  for (int64_t input = 0, inputs = group.member_count(); input < inputs; ++input)
    tensors.push_back(group.dataset(listed(group, concat(input))).read());
  return tensors;
}

}  // namespace oned
