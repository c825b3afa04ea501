#include "core/formats/hdf5_samples.h"

#include <hdf5.h>

#include <utility>

#include "core/ir/verifier.h"

namespace oned {
namespace {

/// A dataset's size is only a claim: a tiny file can declare any amount of fill.
constexpr int64_t kMaxDatasetBytes = int64_t{1} << 31;
constexpr hsize_t kMaxMembers = 10'000'000;

/// Owns an identifier of any kind.
class Handle {
 public:
  template <class... Parts>
  explicit Handle(hid_t id, const Parts&... problem) : id_(id) {
    require(id >= 0, problem...);
  }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

constexpr const char* kDamaged = "the HDF5 file is damaged";

/// Our messages replace the library's, which it prints per thread.
void silence_library() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

hid_t open_file(const std::filesystem::path& path) {
  silence_library();
  H5PLset_loading_state(0);  // A file must not make us load a filter plug-in.
  return H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
}

/// Only hard links are followed: the others can lead to a file of the daemon's.
Handle open_member(hid_t group, const std::string& name, const std::string& path, H5I_type_t kind) {
  H5L_info_t link{};
  require(H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT) >= 0, "there is no ", path,
          "; the layout must be /value/<sample>/<input>, both numbered from 0");
  require(link.type == H5L_TYPE_HARD, path, " is a link, but must be stored in place");
  Handle member(H5Oopen(group, name.c_str(), H5P_DEFAULT), kDamaged);
  require(H5Iget_type(member) == kind, path, " must be a ",
          kind == H5I_GROUP ? "group" : "dataset");
  return member;
}

int64_t member_count(hid_t group) {
  H5G_info_t info{};
  require(H5Gget_info(group, &info) >= 0, kDamaged);
  require(info.nlinks <= kMaxMembers, "a group has ", info.nlinks, " members, past the limit of ",
          kMaxMembers);
  return static_cast<int64_t>(info.nlinks);
}

DType dtype_of(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  const size_t bits = 8 * H5Tget_size(type);
  std::optional<DType> dtype;
  if (kind == H5T_FLOAT) dtype = dtype_from_name(concat("float", bits));
  if (kind == H5T_INTEGER) {
    dtype = dtype_from_name(concat(H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int", bits));
  }
  if (kind == H5T_ENUM && bits == 8 && H5Tget_nmembers(type) == 2)
    dtype = DType::kBool;  // NumPy's.
  require(dtype && element_size(*dtype) > 0, "its elements are neither numbers nor booleans");
  return *dtype;
}

Shape shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), kDamaged);
  hsize_t sizes[H5S_MAX_RANK];
  const int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
  require(rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL, "it has no shape");
  Shape shape;
  for (const hsize_t size : std::span(sizes, rank)) {
    require(size <= hsize_t{kMaxDatasetBytes}, "an axis of ", size, " elements is too long");
    shape.push_back(static_cast<int64_t>(size));
  }
  return shape;
}

Tensor read_dataset(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset), kDamaged);
  require(H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0,
          "its elements lie in another file");
  const Handle stored(H5Dget_type(dataset), kDamaged);
  const TensorType type{dtype_of(stored), shape_of(dataset)};
  verify(type);
  require(type.bytes() <= kMaxDatasetBytes, "it has ", type.bytes(), " bytes, past the limit of ",
          kMaxDatasetBytes);

  const Handle native(H5Tget_native_type(stored, H5T_DIR_ASCEND), kDamaged);
  require(std::cmp_equal(H5Tget_size(native), element_size(type.dtype)), type.dtype,
          " elements cannot be read");
  Buffer buffer(type.bytes());
  require(H5Dread(dataset, native, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer.data()) >= 0,
          "it is damaged, or compressed with something other than gzip");
  return {type, std::move(buffer).freeze()};
}

}  // namespace

struct Hdf5Samples::Handles {
  explicit Handles(const std::filesystem::path& path)
      : file(open_file(path),
             "it is not an HDF5 file, or is cut short; for a list of raw files, "
             "give --input_data_format list"),
        values(open_member(file, "value", "/value", H5I_GROUP)) {}
  Handle file;
  Handle values;
};

Hdf5Samples::Hdf5Samples(const std::filesystem::path& path)
    : handles_(std::make_unique<const Handles>(path)) {}

Hdf5Samples::~Hdf5Samples() = default;

int64_t Hdf5Samples::count() const { return member_count(handles_->values); }

bool Hdf5Samples::is_raw() const { return H5Aexists(handles_->values, "rawData") > 0; }

std::vector<Tensor> Hdf5Samples::read(int64_t sample) const {
  silence_library();
  const std::string group_path = concat("/value/", sample);
  const Handle group = open_member(handles_->values, concat(sample), group_path, H5I_GROUP);
  std::vector<Tensor> tensors;
  for (int64_t input = 0, inputs = member_count(group); input < inputs; ++input) {
    const std::string path = concat(group_path, '/', input);
    const Handle dataset = open_member(group, concat(input), path, H5I_DATASET);
    tensors.push_back(with_context(path, [&] { return read_dataset(dataset); }));
  }
  return tensors;
}

}  // namespace oned
