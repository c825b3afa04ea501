// import and pack, and how every step loads and saves models.

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/ir/text_form.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/session.h"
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

TEST_F(FileSteps, ResizePinsInputsAndAllThatFollowsAndCanBeRepeated) {
  InputFile model = model_file(parse_model(R"(
    input x: f32[n, 2] input y: f32[n, 1]
    output RESHAPE(CONCATENATION(x, y) {axis: 1}, REVERSE_V2(SHAPE(TILE(y, i32[2] {1, 3})), i32[1] {0})))"));
  for (const auto& [shapes, result] :
       {std::pair("[4,2],[4,1]", "f32[3, 4]"), {" [7, 2] , [7,1]", "f32[3, 7]"}}) {
    model.path =
        run("resize", {{"input_path", {model}}}, {{"input_shapes", shapes}}) / "output_path";
    const Model resized = read_model(map_file(model.path));
    EXPECT_EQ(concat(resized.main().outputs()[0]->type), result);
    EXPECT_EQ(concat(run_on_reference(resized, random_inputs(resized.main()))[0].type), result);
  }
  for (const auto& [shapes, message] :
       {std::pair("[4,2]", "has 1 shapes, but the model's inputs are 'x'"),
        {"[4,2],[4]", "another rank"},
        {"[4,2],[5,1]", "CONCATENATION"},
        {"4,2", "takes sizes as in"},
        {"[4,-1],[4,1]", "takes sizes"},
        {"[4,2],[4,1", "takes sizes"},
        {"[99999999999,2],[1,1]", "takes sizes"}}) {
    EXPECT_THAT(running("resize", {{"input_path", {model}}}, {{"input_shapes", shapes}}),
                FailsWith(message));
  }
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
