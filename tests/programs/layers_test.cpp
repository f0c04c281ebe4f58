// The helpers for sparse, recurrent and ragged layers. Expected values are worked out from the definitions.
#include "tests/programs/support.h"

namespace Mki {
namespace {

using testing::ElementsAre;
using Integers = std::vector<int32_t>;

TEST(ProgramLayers, AMixtureOfExpertsIsFourCallsForAnyTokenCount)
{
    Program program("experts", {.max = 8});
    const Value x = program.Input("x", kF32, {kTokens, 2});
    const auto [weights, experts] = Ops::MoeRoute(x, {.k = 1});
    const Value wide = Ops::Relu(Ops::GroupedLinear(x, program.Input("up", kF32, {2, 1, 2}), experts));
    program.Output("y", Ops::GroupedLinear(wide, program.Input("down", kF32, {2, 1, 1}), experts, {}, weights));
    EXPECT_EQ(KernelsOf(program).size(), 4);

    CompiledProgram compiled = *program.Compile();
    const Floats up = {1, 1, 0, 2};
    const Floats down = {10, 100};
    const Floats inputs = {3, 1, 1, 2, -1, -2};
    ASSERT_TRUE(Succeeds(compiled.Bind("up", ViewOf(up, {2, 1, 2}))));
    ASSERT_TRUE(Succeeds(compiled.Bind("down", ViewOf(down, {2, 1, 1}))));
    Floats y(3, -1);
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(inputs, {1, 2})}, {"y", ViewOf(y, {1, 1})}})));
    EXPECT_THAT(y, ElementsAre(40, -1, -1));
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(inputs, {3, 2})}, {"y", ViewOf(y, {3, 1})}})));
    EXPECT_THAT(y, ElementsAre(40, 400, 0));
}

TEST(ProgramLayers, RecurrentStatesLastFromRunToRun)
{
    Program program("recurrent", {.max = 8});
    Ops::StateSlots slots = {program.State("window", kF32, {1, 1, 1}), program.Input("starts", TENSOR_DTYPE_INT32, {2}),
                             program.Input("reads", TENSOR_DTYPE_INT32, {1}),
                             program.Input("writes", TENSOR_DTYPE_INT32, {kTokens})};
    const Value x = program.Input("x", kF32, {kTokens, 1});
    const Value v = Ops::CausalConv(x, program.Input("weight", kF32, {1, 2}), {}, slots).Reshape({-1, 1, 1});
    slots.state = program.State("sum", kF32, {1, 1, 1, 1});
    const Value ones = program.Input("ones", kF32, {kTokens, 1});
    const Value head = ones.Reshape({-1, 1, 1});
    const Value sums = Ops::LinearAttention(head, head, v, Ops::Sub(ones, ones), ones, slots, {}, {.delta = false});
    program.Output("y", Ops::RaggedAttention(head, head, sums, slots.queryStarts));

    CompiledProgram compiled = *program.Compile();
    const Floats weight = {10, 1};
    const Floats one = {1};
    const Integers starts = {0, 1};
    const Integers slot = {0};
    Floats window = {0};
    Floats sum = {0};
    Floats y = {0};
    for (const auto &[input, expected] : {std::pair{2.0F, 2.0F}, {3.0F, 25.0F}, {4.0F, 59.0F}}) {
        const Floats token = {input};
        ASSERT_TRUE(Succeeds(compiled.Run({{"window", ViewOf(window, {1, 1, 1})},
                                           {"sum", ViewOf(sum, {1, 1, 1, 1})},
                                           {"starts", ViewOf(starts, {2})},
                                           {"reads", ViewOf(slot, {1})},
                                           {"writes", ViewOf(slot, {1})},
                                           {"weight", ViewOf(weight, {1, 2})},
                                           {"ones", ViewOf(one, {1, 1})},
                                           {"x", ViewOf(token, {1, 1})},
                                           {"y", ViewOf(y, {1, 1, 1})}})));
        EXPECT_EQ(y[0], expected);
    }
}

} // namespace
} // namespace Mki
