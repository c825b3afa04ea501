// import and pack, and how every step loads and saves models.

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/ir/text_form.h"
#include "core/pipeline/step_files.h"
#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class FileSteps : public StepTest {
 protected:
  const Bytes example_ = map_file(source_folder() / "docs/examples/fashion_cnn.tflite");

  InputFile package_of_example() {
    const auto outputs = run("pack", {{"input_path", {file("net.v2.tflite", example_)}}});
    return {"/home/user/package", outputs / "output_path/net.v2"};
  }
};

TEST_F(FileSteps, ImportWritesTheSameNetworkAsCircle) {
  for (const char* command : {"import", "import-tflite"}) {
    const auto outputs = run(command, {{"input_path", {file("net.tflite", example_)}}});
    const Bytes written = map_file(outputs / "output_path");
    EXPECT_EQ(model_format(written), ModelFormat::kCircle);
    EXPECT_TRUE(compute_the_same(read_model(example_), read_model(written)));
    EXPECT_THAT(warnings_, ElementsAre());
  }
}

TEST_F(FileSteps, ImportWarnsOnceOfEachKindOfOperatorThatCannotRun) {
  Model model = parse_model("input x: f32[1]");
  for (const char* name : {"a", "b"}) {
    model.main().add_node(Opaque{"Mystery", 32}, {}, std::vector{model.main().add_value({name})});
  }
  const auto outputs = run("import", {{"input_path", {model_file(model)}}});
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("Mystery 'a' and 1 more will be kept, but cannot run")));
  EXPECT_EQ(operator_names(read_model(map_file(outputs / "output_path"))), "Mystery Mystery");
}

TEST_F(FileSteps, MessagesNameTheUsersFile) {
  const InputFile cut = file("cut.tflite", example_.slice(0, example_.size() / 2));
  const InputFile gone = {"/home/user/gone.tflite", cut.path / "nowhere"};
  for (const char* command : {"import", "import-tflite", "pack"}) {
    EXPECT_THAT(running(command, {{"input_path", {cut}}}),
                FailsWith("/home/user/cut.tflite: the file is truncated"));
    EXPECT_THAT(running(command, {{"input_path", {gone}}}),
                FailsWith("read /home/user/gone.tflite:"));
  }
  EXPECT_THAT(running("import-tflite", {{"input_path", {model_file(read_model(example_))}}}),
              FailsWith("/home/user/net.circle: it is not a TFLite model"));
}

TEST_F(FileSteps, APackageHoldsTheFileUnchangedAndLoadsAsAModel) {
  const InputFile package = package_of_example();
  EXPECT_TRUE(map_file(package.path / "net.v2.tflite") == example_);
  run("inspect", {{"model", {package}}}, {{"text", ""}});
  EXPECT_EQ(printed_, to_text(read_model(example_)));
}

TEST_F(FileSteps, WhatAPackageAsksForIsNeverPassedOverSilently) {
  const InputFile package = package_of_example();
  const auto manifest = package.path / "metadata/MANIFEST";
  write_file(manifest, R"({"models": ["net.v2.tflite"], "configs": ["run.cfg"]})");
  run("inspect", {{"model", {package}}});
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("metadata/run.cfg are not applied")));
  write_file(manifest, R"({"models": ["net.v2.tflite", "net.v2.tflite"]})");
  EXPECT_THAT(running("inspect", {{"model", {package}}}),
              FailsWith("/home/user/package: it has 2"));
}

TEST_F(FileSteps, AnInvalidResultIsNotSaved) {
  Model model = parse_model("input x: f32[2]  output RELU(x)");
  model.main().outputs()[0]->type.shape = {3};
  const TemporaryFolder outputs;
  EXPECT_THAT([&] { save_model(model, {.outputs = outputs.path()}); }, FailsWith("is invalid"));
  EXPECT_TRUE(std::filesystem::is_empty(outputs.path()));
}

}  // namespace
}  // namespace oned
