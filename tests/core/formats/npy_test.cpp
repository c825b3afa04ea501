#include "core/formats/npy.h"

#include <gtest/gtest.h>

#include "core/base/file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string npy(const std::string& header, const std::string& elements, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + elements;
}

std::string header(const std::string& descr, const std::string& shape, bool fortran = false) {
  return concat("{'descr': ", descr, ", 'fortran_order': ", fortran ? "True" : "False",
                ", 'shape': ", shape, ", }\n");
}

Tensor read(const std::string& file) { return read_npy(Bytes::of(file)); }

auto reading(const std::string& file) {
  return [file] { read(file); };
}

TEST(Npy, WritesWhatNumPyWrites) {
  // np.save(file, np.array([1, -2], np.int16))
  const std::string expected =
      "\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"s +
      std::string(60, ' ') + "\n\1\0\xfe\xff"s;
  const TemporaryFolder folder;
  write_npy(folder / "a.npy", Tensor::of<int16_t>({2}, {1, -2}).view());
  EXPECT_EQ(map_file(folder / "a.npy").text(), expected);
}

TEST(Npy, EveryTypeAndRankComesBackInPlace) {
  const TemporaryFolder folder;
  Random random(1);
  for (const char* name :
       {"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"}) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0}, Shape{2, 1, 3}}) {
      const Tensor tensor = random_tensor({*dtype_from_name(name), shape}, random);
      write_npy(folder / "a.npy", tensor.view());
      const Bytes file = map_file(folder / "a.npy");
      const Tensor again = read_npy(file);
      EXPECT_TRUE(tensors_match(tensor, again)) << tensor.type;
      EXPECT_EQ(again.data.data() + again.data.size(), file.data() + file.size());
    }
  }
}

TEST(Npy, ReadsEveryVersionAndSpellingOfTheHeader) {
  for (const std::string& file :
       {npy(header("'<i2'", "(1, 2)"), "\1\0\2\0"s, 2),
        npy(header("'<i2'", "(1, 2)"), "\1\0\2\0"s, 3),
        npy(header("'=i2'", "(1L, 2L)"), "\1\0\2\0"s), npy(header("'>i2'", "(1,2,)"), "\0\1\0\2"s),
        npy(R"({"shape":(1,2),"fortran_order":False,"descr":"i2"})", "\1\0\2\0"s),
        npy(header("'<i2'", "(1, 2)") + " ", "\1\0\2\0"s)}) {
    const Tensor tensor = read(file);
    EXPECT_EQ(concat(tensor.type), "i16[1, 2]") << file;
    EXPECT_THAT(numbers(tensor), ElementsAre(1, 2)) << file;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data.data()) % 2, 0);
  }
}

TEST(Npy, PutsFortranOrderIntoRowMajor) {
  // np.asfortranarray(np.arange(12, dtype=np.uint8).reshape(2, 3, 2))
  const Tensor tensor =
      read(npy(header("'|u1'", "(2, 3, 2)", true), {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
  EXPECT_THAT(numbers(tensor), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST(Npy, SwapsEachHalfOfABigEndianComplexNumber) {
  const Tensor tensor = read(npy(header("'>c8'", "()"), "\x3f\x80\0\0\x40\0\0\0"s));
  EXPECT_THAT(tensor.data.as<float>(), ElementsAre(1, 2));
}

TEST(Npy, ReadsBytesAndUnicodeAsStrings) {
  const auto texts = [](const Tensor& tensor) {
    const auto views = tensor.data.as<std::string_view>();
    return std::vector<std::string>(views.begin(), views.end());
  };
  const Tensor bytes = read(npy(header("'|S3'", "(3,)"), "a\0\0\0\0\0x\0z"s));
  EXPECT_THAT(texts(bytes), ElementsAre("a", "", "x\0z"s));
  EXPECT_THAT(texts(read(npy(header("'>U2'", "()"), "\0\0\0\xe9\0\0\0\0"s))),
              ElementsAre("\xc3\xa9"));
  EXPECT_THAT(reading(npy(header("'<U1'", "()"), "\xff\xff\xff\x7f")), FailsWith("not Unicode"));

  const TemporaryFolder folder;
  write_npy(folder / "x.npy", bytes.view());
  EXPECT_EQ(texts(read_npy(map_file(folder / "x.npy"))), texts(bytes));
}

TEST(Npy, NamesWhatIsWrong) {
  EXPECT_THAT(reading(""), FailsWith("empty"));
  EXPECT_THAT(reading("1.0, 2.0"), FailsWith("not a NumPy .npy file"));
  EXPECT_THAT(reading("PK\3\4"), FailsWith(".npz"));
  EXPECT_THAT(reading(npy(header("'<f4'", "()"), "1234", 4)), FailsWith("version 4"));
  EXPECT_THAT(reading(npy(header("'|O'", "()"), "")), FailsWith("'|O' is not supported"));
  EXPECT_THAT(reading(npy(header("[('a', '<f4')]", "()"), "")), FailsWith("records"));
  EXPECT_THAT(reading(npy(header("'<f4'", "(-1,)"), "")), FailsWith("corrupt"));
  EXPECT_THAT(reading(npy("{'descr': '<f4'}", "1234")), FailsWith("corrupt"));
  EXPECT_THAT(reading(npy(header("'<f4'", "(3,)"), "1234")), FailsWith("12 bytes, but it has 4"));
  EXPECT_THAT(reading(npy(header("'<f4'", "(4294967296, 4294967296)"), "")),
              FailsWith("too large"));
  EXPECT_THAT([] { NpyWriter(TemporaryFolder() / "x", DType::kInt4, {}); },
              FailsWith("cannot hold int4"));
}

TEST(Npy, RefusesAFileOrAHeaderThatIsCutAnywhere) {
  const std::string text = header("'<f4'", "(1, 1)"), whole = npy(text, "1234");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(read(whole.substr(0, size)), Error) << size;
  }
  for (size_t size = 0; size <= text.find('}'); ++size) {
    EXPECT_THROW(read(npy(text.substr(0, size), "1234")), Error) << size;
  }
}

}  // namespace
}  // namespace oned
