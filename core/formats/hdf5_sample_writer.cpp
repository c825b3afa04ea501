#include "core/formats/hdf5_library.h"
#include "core/formats/hdf5_samples.h"

namespace oned {
namespace {

using hdf5::Owned;

constexpr const char* kUnwritable = "the HDF5 file cannot be written";

/// A new identifier, of the type that h5py gives such elements.
hid_t stored_type(DType dtype) {
  if (dtype == DType::kBool) {
    const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    for (const int8_t value : {0, 1}) H5Tenum_insert(type, value != 0 ? "TRUE" : "FALSE", &value);
    return type;
  }
  if (dtype == DType::kFloat16) {
    const hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
  }
  const std::pair<DType, hid_t> types[] = {
      {DType::kFloat32, H5T_IEEE_F32LE}, {DType::kFloat64, H5T_IEEE_F64LE},
      {DType::kInt8, H5T_STD_I8LE},      {DType::kInt16, H5T_STD_I16LE},
      {DType::kInt32, H5T_STD_I32LE},    {DType::kInt64, H5T_STD_I64LE},
      {DType::kUInt8, H5T_STD_U8LE},     {DType::kUInt16, H5T_STD_U16LE},
      {DType::kUInt32, H5T_STD_U32LE},   {DType::kUInt64, H5T_STD_U64LE}};
  for (const auto& [ours, theirs] : types) {
    if (ours == dtype) return H5Tcopy(theirs);
  }
  fail("a data set cannot hold ", dtype);
}

hid_t new_group(hid_t parent, const std::string& name) {
  return H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

void mark_as_raw(hid_t group) {
  const Owned text(H5Tcopy(H5T_C_S1), kUnwritable), scalar(H5Screate(H5S_SCALAR), kUnwritable);
  H5Tset_size(text, H5T_VARIABLE);
  const Owned attribute(H5Acreate2(group, "rawData", text, scalar, H5P_DEFAULT, H5P_DEFAULT),
                        kUnwritable);
  const char* value = "1";
  require(H5Awrite(attribute, text, static_cast<const void*>(&value)) >= 0, kUnwritable);
}

void write_dataset(hid_t group, const std::string& name, const Tensor& tensor) {
  const Dims dims = tensor.type.shape.dims();
  const std::vector<hsize_t> sizes(dims.begin(), dims.end());
  const Owned type(stored_type(tensor.type.dtype), kUnwritable);
  const Owned space(H5Screate_simple(dims.size(), sizes.data(), nullptr), kUnwritable);
  const Owned settings(H5Pcreate(H5P_DATASET_CREATE), kUnwritable);
  H5Pset_obj_track_times(settings, false);  // The same samples give the same bytes.
  const Owned dataset(
      H5Dcreate2(group, name.c_str(), type, space, H5P_DEFAULT, settings, H5P_DEFAULT),
      kUnwritable);
  require(tensor.data.empty() ||
              H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.data.data()) >= 0,
          kUnwritable);
}

}  // namespace

void write_hdf5_samples(const std::filesystem::path& path, int64_t count, bool is_raw,
                        const std::function<std::vector<Tensor>(int64_t sample)>& read) {
  hdf5::silence_library();
  const Owned file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), kUnwritable);
  const Owned values(new_group(file, "value"), kUnwritable);
  if (is_raw) mark_as_raw(values);
  for (int64_t sample = 0; sample < count; ++sample) {
    const Owned group(new_group(values, concat(sample)), kUnwritable);
    const std::vector<Tensor> tensors = read(sample);
    for (size_t input = 0; input < tensors.size(); ++input) {
      with_context(concat("sample ", sample),
                   [&] { write_dataset(group, concat(input), tensors[input]); });
    }
  }
  require(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0, kUnwritable);
}

void write_hdf5_test_tensors(const std::filesystem::path& path, std::span<const Tensor> tensors) {
  hdf5::silence_library();
  const Owned file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), kUnwritable);
  const Owned values(new_group(file, "value"), kUnwritable);
  for (size_t i = 0; i < tensors.size(); ++i) {
    Tensor tensor = tensors[i];
    if (tensor.type.dtype == DType::kBool) tensor.type.dtype = DType::kUInt8;  // As ONE has them.
    write_dataset(values, concat(i), tensor);
  }
  require(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0, kUnwritable);
}

}  // namespace oned
