#include "core/formats/hdf5_object.h"

#include <cstring>
#include <utility>

#include "core/formats/hdf5_library.h"
#include "core/ir/verifier.h"

namespace oned {
namespace {

constexpr hsize_t kMaxMembers = 10'000'000;
constexpr size_t kMaxDescendants = 1'000'000;
constexpr const char* kDamaged = "the HDF5 file is damaged";

using hdf5::Owned;
using hdf5::silence_library;

/// With these the library reads the bytes where they lie, instead of copying them twice.
H5FD_file_image_callbacks_t in_place(const Bytes& file) {
  return {
      .image_malloc = [](size_t, H5FD_file_image_op_t, void* bytes) { return bytes; },
      .image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; },
      .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* bytes) { return bytes; },
      .udata_free = [](void*) { return 0; },
      .udata = const_cast<std::byte*>(file.data())};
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
  const Owned space(H5Dget_space(dataset), kDamaged);
  hsize_t sizes[H5S_MAX_RANK];
  const int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
  require(rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL, "it has no shape");
  Shape shape;
  for (const hsize_t size : std::span(sizes, rank)) {
    require(size <= hsize_t{Hdf5Object::kMaxDatasetBytes}, "an axis of ", size,
            " elements is too long");
    shape.push_back(static_cast<int64_t>(size));
  }
  return shape;
}

}  // namespace

struct Hdf5Object::Handle {
  explicit Handle(hid_t object) : id(object, kDamaged) {}
  Owned id;
};

Hdf5Object::Hdf5Object(std::shared_ptr<const Bytes> file, int64_t id, std::string path)
    : file_(std::move(file)), handle_(std::make_shared<Handle>(id)), path_(std::move(path)) {}

Hdf5Object Hdf5Object::open(const Bytes& file) {
  constexpr const char* kForeign = "it is not an HDF5 file, or is cut short";
  require(!file.empty(), kForeign);
  silence_library();
  H5PLset_loading_state(0);  // A file must not make us load a filter plug-in.
  const Owned access(H5Pcreate(H5P_FILE_ACCESS), kForeign);
  H5FD_file_image_callbacks_t callbacks = in_place(file);
  H5Pset_fapl_core(access, 1, false);
  H5Pset_file_image_callbacks(access, &callbacks);
  H5Pset_file_image(access, callbacks.udata, file.size());
  // The library tells open images apart by name, and wants one that no file has.
  const std::string name = concat("/dev/null/", callbacks.udata);
  const Owned opened(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access), kForeign);
  return {std::make_shared<Bytes>(file), H5Oopen(opened, "/", H5P_DEFAULT), ""};
}

bool Hdf5Object::has(const std::string& name) const {
  silence_library();
  return H5Lexists(handle_->id, name.c_str(), H5P_DEFAULT) > 0;
}

bool Hdf5Object::has_dataset(const std::string& name) const {
  H5L_info_t link{};
  if (!has(name) || H5Lget_info(handle_->id, name.c_str(), &link, H5P_DEFAULT) < 0) return false;
  return link.type == H5L_TYPE_HARD &&
         H5Iget_type(Owned(H5Oopen(handle_->id, name.c_str(), H5P_DEFAULT), kDamaged)) ==
             H5I_DATASET;
}

Hdf5Object Hdf5Object::member(const std::string& relative, bool is_group) const {
  Hdf5Object found = *this;
  std::istringstream parts(relative);
  silence_library();
  for (std::string name; std::getline(parts, name, '/');) {
    if (name.empty()) continue;
    const std::string path = concat(found.path_, '/', name);
    H5L_info_t link{};
    require(H5Lget_info(found.handle_->id, name.c_str(), &link, H5P_DEFAULT) >= 0, "there is no ",
            path);
    require(link.type == H5L_TYPE_HARD, path, " is a link, but must be stored in place");
    found = {file_, H5Oopen(found.handle_->id, name.c_str(), H5P_DEFAULT), path};
  }
  require(H5Iget_type(found.handle_->id) == (is_group ? H5I_GROUP : H5I_DATASET), found.path_,
          " must be a ", is_group ? "group" : "dataset");
  return found;
}

Hdf5Object Hdf5Object::group(const std::string& relative) const { return member(relative, true); }

Hdf5Object Hdf5Object::dataset(const std::string& relative) const {
  return member(relative, false);
}

int64_t Hdf5Object::member_count() const {
  H5G_info_t info{};
  require(H5Gget_info(handle_->id, &info) >= 0, kDamaged);
  require(info.nlinks <= kMaxMembers, "a group has ", info.nlinks, " members, past the limit of ",
          kMaxMembers);
  return static_cast<int64_t>(info.nlinks);
}

std::vector<std::string> Hdf5Object::descendants() const {
  std::vector<std::string> paths;
  const auto note = [](hid_t, const char* path, const H5L_info_t*, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    found.emplace_back(path);
    return found.size() > kMaxDescendants;
  };
  require(H5Lvisit(handle_->id, H5_INDEX_NAME, H5_ITER_NATIVE, note, &paths) >= 0, kDamaged);
  require(paths.size() <= kMaxDescendants, "it has more objects than the limit of ",
          kMaxDescendants);
  return paths;
}

bool Hdf5Object::has_attribute(const std::string& name) const {
  return H5Aexists(handle_->id, name.c_str()) > 0;
}

std::vector<std::string> Hdf5Object::texts(const std::string& name) const {
  if (!has_attribute(name)) return {};
  const Owned attribute(H5Aopen(handle_->id, name.c_str(), H5P_DEFAULT), kDamaged);
  const Owned type(H5Aget_type(attribute), kDamaged), space(H5Aget_space(attribute), kDamaged);
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count == 0) return {};
  require(H5Tget_class(type) == H5T_STRING, "attribute ", name, " is not text");
  const size_t size = H5Tget_size(type);
  require(count > 0 && size > 0 && std::cmp_less_equal(count, file_->size() / size), kDamaged);

  const Buffer stored(count * size);
  require(H5Aread(attribute, type, stored.data()) >= 0, kDamaged);
  std::vector<std::string> found(count);
  const bool has_pointers = H5Tis_variable_str(type) > 0;
  for (hssize_t i = 0; i < count; ++i) {
    const char* text = has_pointers ? stored.as<char*>()[i] : &stored.as<char>()[i * size];
    if (text != nullptr) found[i].assign(text, strnlen(text, has_pointers ? file_->size() : size));
  }
  if (has_pointers) H5Dvlen_reclaim(type, space, H5P_DEFAULT, stored.data());
  return found;
}

Tensor Hdf5Object::read(int64_t most_bytes) const {
  return with_context(path_, [&]() -> Tensor {
    const hid_t id = handle_->id;
    const Owned creation(H5Dget_create_plist(id), kDamaged);
    require(H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0,
            "its elements lie in another file");
    const Owned stored(H5Dget_type(id), kDamaged);
    const TensorType type{dtype_of(stored), shape_of(id)};
    verify(type);
    require(type.bytes() <= most_bytes, "it has ", type.bytes(), " bytes, past the limit of ",
            most_bytes);

    const Owned native(H5Tget_native_type(stored, H5T_DIR_ASCEND), kDamaged);
    const bool is_half =
        type.dtype == DType::kFloat16 && H5Tget_order(stored) == H5Tget_order(H5T_NATIVE_FLOAT);
    require(is_half || std::cmp_equal(H5Tget_size(native), element_size(type.dtype)), type.dtype,
            " elements cannot be read");
    Buffer buffer(type.bytes());
    require(
        H5Dread(id, is_half ? stored : native, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer.data()) >= 0,
        "it is damaged, or compressed with something other than gzip");
    return {type, std::move(buffer).freeze()};
  });
}

}  // namespace oned
