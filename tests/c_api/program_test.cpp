#include "tests/c_api/handles.h"

namespace Mki::CProgramTests {
namespace {

using ProgramHandle = std::unique_ptr<MkiProgram, void (*)(MkiProgram *)>;

constexpr const char *kScaleAndShift = R"({
  "tokens": {"max": 8},
  "inputs": {"x": {"dtype": "float32", "dims": ["tokens", 2]}, "w": {"dtype": "float32", "dims": [2], "fill": 0},
             "shift": {"dtype": "float32", "dims": [], "fill": 0.5}},
  "nodes": [{"opName": "Elewise", "specificParam": {"elewiseType": "mul"}, "inputs": ["x", "w"], "outputs": ["p"]},
            {"opName": "Elewise", "specificParam": {"elewiseType": "add"}, "inputs": ["p", "shift"], "outputs": ["y"]}],
  "outputs": ["y"]})";

TEST(CPrograms, RunOnAnyTokenCountAfterTheirContextIsGone)
{
    MkiProgram *made = nullptr;
    ASSERT_EQ(Outcome(MkiCompileProgram(NewContext().get(), kScaleAndShift, &made)), "OK");
    const ProgramHandle program(made, MkiDestroyProgram);
    float x[] = {1, 2, 3, 4};
    float w[] = {10, 100};
    float y[4] = {};
    int64_t row[] = {2};
    int64_t shape[] = {1, 2};
    MkiBinding tensors[] = {{"x", DlView(x, shape)}, {"y", DlView(y, shape)}, {"w", DlView(w, row)}};
    EXPECT_THAT(Outcome(MkiRunProgram(made, tensors, 2)), Fails(MKI_INVALID_ARGUMENT, "w"));
    ASSERT_EQ(Outcome(MkiBindTensors(made, &tensors[2], 1)), "OK");
    EXPECT_EQ(Outcome(MkiRunProgram(made, tensors, 2)), "OK");
    EXPECT_THAT(y, testing::ElementsAre(10.5, 200.5, 0, 0));
    shape[0] = 2;
    EXPECT_EQ(Outcome(MkiRunProgram(made, tensors, 2)), "OK");
    EXPECT_THAT(y, testing::ElementsAre(10.5, 200.5, 30.5, 400.5));

    tensors[0].tensor.device = {kDLCUDA, 0};
    EXPECT_THAT(Outcome(MkiRunProgram(made, tensors, 2)), Fails(MKI_INVALID_ARGUMENT, "x is on cuda:0"));
    EXPECT_THAT(Outcome(MkiRunProgram(made, nullptr, 1)), Fails(MKI_INVALID_ARGUMENT, "bindings[0]"));
}

TEST(CPrograms, RefuseATextThatIsNoProgram)
{
    MkiProgram *program = nullptr;
    const ContextHandle context = NewContext();
    EXPECT_THAT(Outcome(MkiCompileProgram(context.get(), "{", &program)),
                Fails(MKI_INVALID_ARGUMENT, "the program:1:"));
    EXPECT_THAT(Outcome(MkiCompileProgram(context.get(), "[]", &program)), Fails(MKI_INVALID_ARGUMENT, "the program"));
    EXPECT_EQ(program, nullptr);
}

} // namespace
} // namespace Mki::CProgramTests
