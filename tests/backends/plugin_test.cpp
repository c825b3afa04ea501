#include "backends/plugin/plugin_backend.h"
#include "core/base/file.h"
#include "core/formats/package_linker.h"
#include "tests/backends/runs.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

using testing::ElementsAre;

std::shared_ptr<const Backend> example() {
  return make_plugin_backend(ONED_BUILD_DIR "/lib/example_plugins/libbackend_example.so");
}

std::shared_ptr<const Backend> faulty(std::string_view fault) {
  return make_plugin_backend(
      concat(ONED_BUILD_DIR "/tests/faulty_plugins/libbackend_", fault, ".so"));
}

/// As the daemon has a plug-in that the user did not choose.
Backends with_spare(std::shared_ptr<const Backend> plugin) {
  return Backends({{"reference", make_reference_backend()}}, {{"plugin", std::move(plugin)}});
}

/// NEG(`code`(x)), for rows of any length.
Model with_custom(const std::string& code, std::string_view options) {
  Model model = parse_model("input x: f32[1, ?]  y = ABS(x)  output NEG(y)");
  model.main().node_list()[0]->op =
      Opaque{.name = code, .builtin_code = 32, .custom_options = Bytes::of(options)};
  return model;
}

std::vector<double> run_row(const Model& model, const Backends& backends,
                            const std::vector<float>& row) {
  return numbers(run_model(model, std::vector{Tensor::of({1, std::ssize(row)}, row)}, backends)[0]);
}

TEST(Plugins, AreFoundByTheirFileNames) {
  const TemporaryFolder folder;
  for (const char* name : {"libbackend_npu.so", "libbackend_a.b.so", "libbackend_.so", "libnpu.so",
                           "libbackend_x.txt"})
    write_file(folder / name, "not a library");
  const std::vector<Backends::Entry> found = find_plugins(folder.path());
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].name, "a.b");
  EXPECT_EQ(found[1].name, "npu");
  EXPECT_THAT([&] { found[1].backend->identity(); }, FailsWith("libbackend_npu.so is refused: "));
  EXPECT_THAT([&] { find_plugins(folder / "absent"); }, FailsWith("cannot list"));
}

TEST(Plugins, RunTheBuiltinsThatTheyClaim) {
  const Model model = parse_model(R"(
    input x: f32[3, 5]
    y = FULLY_CONNECTED(x, random f32[4, 5], random f32[4]) {fused_activation_function: RELU}
    output FULLY_CONNECTED(y, random f32[2, 4]) {fused_activation_function: RELU6})");
  const Backends backends = with_reference("example", example());
  EXPECT_EQ(outline_of(model, backends), "example reference (the plug-in does not claim it)");
  EXPECT_TRUE(matches_reference(model, backends));
  EXPECT_EQ(outline_of(model, with_spare(example())), "reference reference");
}

TEST(Plugins, SupplyCustomOperatorsWithTheirShapes) {
  const Backends backends = with_spare(example());
  const Model model = with_custom("RepeatLast", "\3");
  EXPECT_THAT(run_row(model, backends, {5}), ElementsAre(-5, -5, -5));
  EXPECT_THAT(run_row(model, backends.exact(), {1, 2}), ElementsAre(-1, -1, -1, -2, -2, -2));
  EXPECT_THAT([&] { run_row(with_custom("RepeatLast", ""), backends, {5}); },
              FailsWith("libbackend_example.so: RepeatLast's options must be one byte"));
  // A file's operator is never taken for a precompiled member.
  for (const char* code : {"Other", "dense"})
    EXPECT_THAT([&] { run_row(with_custom(code, ""), backends, {5}); },
                FailsWith("unsupported operators"));
}

TEST(Plugins, RunPrecompiledMembers) {
  const auto plugin = example();
  const auto link = [&](const std::string& name, const std::string& type, const std::string& file) {
    return link_package({.models = {{name, Bytes::of(file), type}}},
                        [&](std::string_view kind, const Bytes& bytes) {
                          return plugin->open_precompiled(kind, bytes);
                        });
  };
  const std::string binary =
      concat(std::string("DNS1\1\0\2\0", 8), Bytes::of(std::vector<float>{10, 1}).text());
  EXPECT_THAT(run_row(link("net.bin", "dense", binary), with_spare(plugin), {3, 4}),
              ElementsAre(34));
  EXPECT_THAT(run_row(link("net.dense", "", binary), with_spare(plugin), {5, 6}), ElementsAre(56));
  EXPECT_THAT([&] { link("net.bin", "dense", binary + "x"); },
              FailsWith("net.bin: libbackend_example.so: its size is wrong"));
  EXPECT_THAT([&] { link("net.tvn", "tvn", binary); }, FailsWith("no plug-in runs it"));
}

TEST(Plugins, ThatDoNotFitAreRefused) {
  const Model model = parse_model("input x: f32[2]  output ABS(x)");
  for (const auto& [fault, reason] :
       {std::pair("future",
                  "is refused: it was built for version 2 of the plug-in interface, and this oned "
                  "has version 1"),
        {"foreign", "is refused: it has no symbol oned_backend, so it was not built for oned"},
        {"hollow", "is refused: it lacks the function prepare or run"},
        {"unplugged", "does not open: the NPU is unplugged"}}) {
    EXPECT_EQ(outline_of(model, with_reference("npu", faulty(fault))),
              concat("reference (libbackend_", fault, ".so ", reason, ')'));
  }
  EXPECT_THAT([] { run_row(with_custom("Odd", ""), with_spare(faulty("future")), {1}); },
              FailsWith("unsupported operators"));
}

TEST(Plugins, ThatFailAreHeard) {
  const Backends backends = with_reference("npu", faulty("flaky"));
  EXPECT_EQ(backends.find("npu")->backend->identity(), "a flaky NPU");
  EXPECT_EQ(outline_of(parse_model("input x: f32[2]  output NEG(x)"), backends),
            "reference (libbackend_flaky.so: no room for NEG)");
  EXPECT_THAT(
      [&] { run_row(parse_model("input x: f32[1, 1]  y = ABS(x)  output y"), backends, {1}); },
      FailsWith("ABS 'y': libbackend_flaky.so: the NPU hung"));
  EXPECT_THAT([&] { run_row(with_custom("Odd", ""), backends, {1}); },
              FailsWith("it gives a tensor of rank 99"));
}

}  // namespace
}  // namespace oned
