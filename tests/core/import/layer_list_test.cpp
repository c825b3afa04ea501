#include <gtest/gtest.h>

#include "core/base/file.h"
#include "core/import/caffe/call.h"
#include "core/import/keras/call.h"
#include "core/import/tensorflow/call.h"
#include "tests/support/files.h"

namespace oned {
namespace {

/// Those without limits in one paragraph, and the others in a table.
class NameList {
 public:
  void add(std::string_view name, std::string_view limits) {
    if (!limits.empty()) {
      table_ += concat("| `", name, "` | ", limits, " |\n");
      return;
    }
    if (lines_.empty() || lines_.back().size() + name.size() > 96) lines_.emplace_back();
    lines_.back() += concat(lines_.back().empty() ? "`" : " `", name, '`');
  }

  std::string section(std::string_view title) const {
    return concat("\n### ", title, "\n\n", join(lines_, "\n"), '\n',
                  table_.empty() ? "" : "\n| With limits | |\n|---|---|\n", table_);
  }

 private:
  std::vector<std::string> lines_;
  std::string table_;
};

/// The page must end with these sections.
void expect_lists(const std::string& page, const std::string& sections) {
  constexpr std::string_view kMark =
      "<!-- The rest is written by tests/core/import/layer_list_test.cpp. -->\n";
  const std::string present(map_file(source_folder() / "docs" / page).text());
  const std::string wanted = concat(present.substr(0, present.find(kMark)), kMark, sections);
  write_file(page, wanted);
  EXPECT_TRUE(present == wanted) << "copy " << std::filesystem::absolute(page) << " to docs/";
}

TEST(LayerList, OfKerasIsCurrent) {
  const auto section = [](std::string_view title, const keras::LoweringIndex& index) {
    NameList list;
    for (const auto& [name, lowering] : index) list.add(name, lowering->limits);
    return list.section(title);
  };
  expect_lists("keras.md", section("Layers", keras::all_layers()) +
                               section("Activations and operators", keras::all_operators()));
}

TEST(LayerList, OfCaffeIsCurrent) {
  const auto section = [](std::string_view title, const std::vector<caffe::Lowering>& all) {
    NameList list;
    for (const caffe::Lowering& lowering : all) list.add(lowering.type, lowering.limits);
    return list.section(title);
  };
  expect_lists("caffe.md", section("Caffe's layers", caffe::caffe_lowerings()) +
                               section("Caffe2's operators", caffe::caffe2_lowerings()));
}

TEST(LayerList, OfTensorFlowIsCurrent) {
  NameList list;
  for (const tensorflow::Lowering& lowering : tensorflow::all_lowerings())
    list.add(lowering.type, lowering.limits);
  expect_lists("tensorflow.md", list.section("TensorFlow's operators"));
}

}  // namespace
}  // namespace oned
