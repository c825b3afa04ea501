#include "core/pipeline/calibration_data.h"

#include <hdf5.h>

#include "core/base/file.h"
#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using testing::ElementsAre;

Bytes floats(const std::vector<float>& values) { return Bytes::of(values); }
Bytes text(std::string_view characters) { return Bytes::of(characters); }

/// Each tensor of a sample: "f32[2] 1 2".
std::vector<std::string> spelled(const Samples& samples, int64_t index) {
  std::vector<std::string> all;
  for (const Tensor& tensor : samples.read(index)) {
    all.push_back(concat(tensor.type, " ", join(numbers(tensor), " ")));
  }
  return all;
}

class CalibrationData : public StepTest {
 protected:
  Samples open(const std::vector<InputFile>& files, std::string_view format) {
    oned::Reporter silent;
    ImageFiles images(silent);
    return open_samples(files, format, parse_model(inputs_).main(), images);
  }
  auto reading(const std::vector<InputFile>& files, std::string_view format) {
    return [=, this] { open(files, format).read(0); };
  }

  InputFile listed(const std::string& name, const std::vector<float>& values) {
    InputFile input = file(name, floats(values));
    input.label = name;
    return input;
  }

  std::string inputs_ = "input a: f32[2] input b: f32[1]";
};

TEST_F(CalibrationData, AListHasAFilePerInputOrOneForAll) {
  const Samples samples = open({file("list.txt", text("a  b\r\n\r\nboth \r\n")),
                                listed("a", {1, 2}), listed("b", {3}), listed("both", {4, 5, 6})},
                               "list");
  EXPECT_THAT(samples.names,
              ElementsAre("sample 0 (/home/user/a, /home/user/b)", "sample 1 (/home/user/both)"));
  EXPECT_THAT(spelled(samples, 0), ElementsAre("f32[2] 1 2", "f32[1] 3"));
  EXPECT_THAT(spelled(samples, 1), ElementsAre("f32[2] 4 5", "f32[1] 6"));
}

TEST_F(CalibrationData, TheFirstAxisOfAnArrayCountsSamplesOrStandsInForTheBatch) {
  const InputFile rows =
      tensor_file("rows.NPY", Tensor::of<float>({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}));
  for (const auto& [input, count, second] : {std::tuple("f32[2]", 4, "f32[2] 3 4"),
                                             {"f32[n, 2]", 4, "f32[1, 2] 3 4"},
                                             {"f32[2, 2]", 2, "f32[2, 2] 5 6 7 8"}}) {
    inputs_ = concat("input a: ", input);
    const Samples samples = open({rows}, "h5");
    EXPECT_EQ(samples.names.size(), count);
    EXPECT_THAT(spelled(samples, 1), ElementsAre(second));
  }
  inputs_ = "input a: f32[3, 2]";
  EXPECT_THAT(reading({rows}, "npy"),
              FailsWith("input 'a' takes float32[3, 2], but its array is float32[4, 2]"));
  inputs_ = "input a: f32[2] input b: f32[2]";
  EXPECT_THAT(reading({rows}, "npy"), FailsWith("it holds one array, but the model has 2 inputs"));
}

TEST_F(CalibrationData, AListMayMixArraysAndRawFiles) {
  inputs_ = "input a: f32[1, n] input b: f32[1]";
  const Samples samples =
      open({file("list.txt", text("a.npy b")),
            tensor_file("a.npy", Tensor::of<float>({3}, {1, 2, 3}), "a.npy"), listed("b", {4})},
           "list");
  EXPECT_THAT(spelled(samples, 0), ElementsAre("f32[1, 3] 1 2 3", "f32[1] 4"));
}

TEST_F(CalibrationData, RefusesAListThatDoesNotFit) {
  const auto list = [&](std::string_view lines) {
    return reading({file("list.txt", text(lines)), listed("a", {1, 2})}, "filelist");
  };
  EXPECT_THAT(list("\n"), FailsWith("/home/user/list.txt has no samples"));
  EXPECT_THAT(list("a"),
              FailsWith("it has 8 bytes, but 12 are needed for input 'a' float32[2] and 'b'"));
  EXPECT_THAT(list("a a"), FailsWith("part 1: it has 8 bytes, but 4 are needed for input 'b'"));
  EXPECT_THAT(list("a a a"), FailsWith("it has 3 parts, but the model has 2 inputs"));
  EXPECT_THAT(list("c"), FailsWith("/home/user/list.txt: it names c"));
}

TEST_F(CalibrationData, TheByteCountGivesOneUnknownSize) {
  const auto files = [&](const std::vector<float>& values) {
    return std::vector{file("list.txt", text("a")), listed("a", values)};
  };
  inputs_ = "input a: f32[n, 2]";
  EXPECT_THAT(spelled(open(files({1, 2, 3, 4}), "list"), 0), ElementsAre("f32[2, 2] 1 2 3 4"));
  EXPECT_THAT(reading(files({1, 2, 3}), "list"), FailsWith("it has 12 bytes, but 8 are needed"));
  EXPECT_THAT(reading(files({}), "list"), FailsWith("it has 0 bytes"));
  inputs_ = "input a: f32[n, m]";
  EXPECT_THAT(reading(files({1}), "list"),
              FailsWith("raw bytes cannot give the shape of input 'a'"));
}

TEST_F(CalibrationData, AFolderGoesInNumericOrder) {
  const TemporaryFolder folder;
  const std::vector<InputFile> files = {{"/home/user/data", folder.path()}};
  std::filesystem::create_directory(folder / "skipped");
  EXPECT_THAT(reading(files, "dir"), FailsWith("/home/user/data has no samples"));
  write_file(folder / "s10.raw", floats({10, 0, 0}).span());
  write_file(folder / "s9.raw", floats({9, 0, 0}).span());
  const Samples samples = open(files, "directory");
  EXPECT_THAT(samples.names, ElementsAre("sample 0 (/home/user/data/s9.raw)",
                                         "sample 1 (/home/user/data/s10.raw)"));
  EXPECT_THAT(spelled(samples, 1), ElementsAre("f32[2] 10 0", "f32[1] 0"));
}

class Hdf5Data : public CalibrationData {
 protected:
  Hdf5Data() { H5Pset_create_intermediate_group(with_groups_, 1); }
  ~Hdf5Data() override { H5Pclose(with_groups_); }

  /// Without `elements` it holds only fill.
  void add(const std::string& path, hid_t stored, const std::vector<hsize_t>& dims,
           const Bytes& elements = {}, hid_t given = H5T_NATIVE_FLOAT, hid_t layout = H5P_DEFAULT) {
    const hid_t space = H5Screate_simple(dims.size(), dims.data(), nullptr);
    const hid_t dataset =
        H5Dcreate2(id_, path.c_str(), stored, space, with_groups_, layout, H5P_DEFAULT);
    ASSERT_GE(dataset, 0);
    if (!elements.empty()) H5Dwrite(dataset, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements.data());
    H5Dclose(dataset);
    H5Sclose(space);
  }

  std::vector<InputFile> finished() {
    H5Fclose(id_);
    return {file_};
  }

  InputFile file_ = file("data.h5", {});
  hid_t id_ = H5Fcreate(file_.path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  hid_t with_groups_ = H5Pcreate(H5P_LINK_CREATE);
};

TEST_F(Hdf5Data, GoesByNumberAndReadsAnyByteOrderAndGzip) {
  const hid_t gzip = H5Pcreate(H5P_DATASET_CREATE);
  const hsize_t chunk = 1;
  H5Pset_chunk(gzip, 1, &chunk);
  H5Pset_deflate(gzip, 4);
  for (int sample = 0; sample <= 10; ++sample) {
    const auto number = static_cast<float>(sample);
    add(concat("/value/", sample, "/0"), H5T_IEEE_F32BE, {2}, floats({number, 0.5}),
        H5T_NATIVE_FLOAT, gzip);
    add(concat("/value/", sample, "/1"), H5T_STD_I64BE, {}, floats({-number}));
  }
  H5Pclose(gzip);
  const Samples samples = open(finished(), "h5");
  ASSERT_EQ(samples.names.size(), 11);
  EXPECT_EQ(samples.names[2], "sample 2 of /home/user/data.h5");
  EXPECT_THAT(spelled(samples, 2), ElementsAre("f32[2] 2 0.5", "i64[] -2"));
}

TEST_F(Hdf5Data, ReadsNumpysBooleans) {
  const hid_t boolean = H5Tenum_create(H5T_NATIVE_INT8);
  const std::vector<int8_t> values = {0, 1};
  H5Tenum_insert(boolean, "FALSE", &values[0]);
  H5Tenum_insert(boolean, "TRUE", &values[1]);
  add("/value/0/0", boolean, {2}, Bytes::of(values), boolean);
  H5Tclose(boolean);
  EXPECT_THAT(spelled(open(finished(), "hdf5"), 0), ElementsAre("bool[2] 0 1"));
}

TEST_F(Hdf5Data, RawDatasetsTakeTheInputsTypes) {
  add("/value/0/0", H5T_NATIVE_UINT8, {8}, floats({1, 2}), H5T_NATIVE_UINT8);
  add("/value/0/1", H5T_NATIVE_UINT8, {4}, floats({3}), H5T_NATIVE_UINT8);
  const hid_t scalar = H5Screate(H5S_SCALAR);
  H5Aclose(H5Acreate_by_name(id_, "value", "rawData", H5T_NATIVE_INT, scalar, H5P_DEFAULT,
                             H5P_DEFAULT, H5P_DEFAULT));
  H5Sclose(scalar);
  EXPECT_THAT(spelled(open(finished(), "h5"), 0), ElementsAre("f32[2] 1 2", "f32[1] 3"));
}

TEST_F(Hdf5Data, RefusesAFileOfAnotherKindOrLayout) {
  add("/images", H5T_NATIVE_FLOAT, {2});
  EXPECT_THAT(reading(finished(), "h5"),
              FailsWith("/home/user/data.h5: there is no /value; the layout"));
  EXPECT_THAT(reading({file("list.txt", text("a b"))}, "h5"),
              FailsWith("/home/user/list.txt: it is not an HDF5 file"));
  const Bytes whole = map_file(file_.path);
  EXPECT_THAT(reading({file("cut.h5", whole.slice(0, whole.size() / 2))}, "h5"),
              FailsWith("is cut short"));
}

TEST_F(Hdf5Data, RefusesSamplesThatAreOddHugeOrElsewhere) {
  add("/value/0/1", H5T_NATIVE_FLOAT, {2});
  add("/value/1", H5T_NATIVE_FLOAT, {2});
  add("/value/2/0", H5T_C_S1, {2});
  add("/value/3/0", H5T_NATIVE_FLOAT, {1 << 15, 1 << 15});
  H5Lcreate_external("other.h5", "/value/0", id_, "/value/4", H5P_DEFAULT, H5P_DEFAULT);
  const hid_t external = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_external(external, "other.raw", 0, 8);
  add("/value/5/0", H5T_NATIVE_FLOAT, {2}, {}, H5T_NATIVE_FLOAT, external);
  H5Pclose(external);

  const Samples samples = open(finished(), "h5");
  int sample = 0;
  for (const char* problem :
       {"there is no /value/0/0", "/value/1 must be a group",
        "/value/2/0: its elements are neither numbers nor booleans", "past the limit of 2147483648",
        "/value/4 is a link", "/value/5/0: its elements lie in another file"}) {
    EXPECT_THAT([&] { samples.read(sample); }, FailsWith(problem));
    ++sample;
  }
}

}  // namespace
}  // namespace oned
