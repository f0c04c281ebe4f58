// Recording, views, states, the arena and binding. Expected values are worked out from the definitions.
#include <numeric>
#include <random>
#include <thread>

#include "asdops/program/arena.h"
#include "asdops/tile_shape.h"
#include "tests/programs/support.h"

namespace Mki {
namespace {

using testing::ElementsAre;

Floats Counting(size_t count)
{
    Floats values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
}

TEST(Program, RunsOnNewPointersAndAnyTokenCount)
{
    CompiledProgram compiled = *Doubling(300).Compile();
    const Floats swap = {0, 1, 1, 0};
    ASSERT_TRUE(Succeeds(compiled.Bind("w", ViewOf(swap, {2, 2}))));
    for (const int64_t tokens : {300, 1, 7, 7, 64, 2, 300}) {
        const Floats x = Counting(tokens * 2);
        Floats y(x.size(), -1);
        ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(x, {tokens, 2})}, {"y", ViewOf(y, {tokens, 2})}})));
        for (size_t i = 0; i < y.size(); ++i) {
            ASSERT_EQ(y[i], 2 * x[i ^ 1U]) << tokens << " tokens";
        }
    }
}

TEST(Program, InfersShapesWhileRecording)
{
    Program program("", {.min = 0, .max = 9});
    const Value x = program.Input("x", kF32, {kTokens, 6});
    const Value longer = Ops::Concat({x, x, program.Input("last", kF32, {1, 6})});
    EXPECT_EQ(ToString(longer.GetDims()), "[2*tokens+1, 6]");
    EXPECT_EQ(ToString(longer.Reshape({-1, 2}).GetDims()), "[6*tokens+3, 2]");
    const Values best = program.Call("TopK", Ops::Param::TopK{.k = 2}, {x});
    EXPECT_EQ(ToString(best[1].GetDims()), "[tokens, 2]");
    EXPECT_EQ(best[1].GetDtype(), TENSOR_DTYPE_INT64);
    EXPECT_TRUE(Succeeds(program.Compile().GetStatus()));
}

TEST(Program, AnErrorNamesItsNodeAndIsKept)
{
    Program program("layer", {.max = 8});
    const Value x = program.Input("x", kF32, {kTokens, 4});
    const Value bad = Ops::Add(Ops::Relu(x).Named("h"), program.Input("b", kF32, {5}));
    program.Output("y", Ops::Mul(bad.Reshape({-1}), x));
    EXPECT_FALSE(bad.IsPresent());
    EXPECT_TRUE(IsInvalid(program.Compile().GetStatus(),
                          "program \"layer\": node 1 (ELEWISE_ADD) of h[tokens, 4], b[5]: ElewiseOperation: "));
}

TEST(Program, RefusesBadRecordings)
{
    const auto refusal = [](void (*record)(Program &, const Value &)) {
        Program program("", {.max = 8});
        record(program, program.Input("x", kF32, {kTokens, 6}));
        return program.Compile().GetStatus();
    };
    const std::vector<std::pair<void (*)(Program &, const Value &), const char *>> mistakes = {
        {[](Program &p, const Value &) { p.Input("x", kF32, {1}); }, "input \"x\": another input, state or output"},
        {[](Program &p, const Value &) { p.Output("y", {}); }, "output \"y\": the value is absent"},
        {[](Program &p, const Value &) { p.Input("z", kF32, {kTokens * (INT64_MAX / 2)}); }, "overflows"},
        {[](Program &p, const Value &) { p.Input("z", kF32, {kTokens - 3}); }, "z: with a token count of 1: dims [-2]"},
        {[](Program &, const Value &x) { Ops::Add(x, Program().Input("z", kF32, {6})); }, "of another program"},
        {[](Program &, const Value &x) { Ops::CopyInto(x, Ops::Relu(x)); }, "cannot go into x, which is no state"},
        {[](Program &p, const Value &x) { Ops::CopyInto(p.State("s", kF32, {8, 6}), x); }, "but s is float32[8, 6]"},
        {[](Program &p, const Value &) {
             const Value s = p.State("s", kF32, {4});
             Ops::CopyInto(s.Narrow(0, 1, 3), s.Narrow(0, 0, 3));
         },
         "does not work in place"},
        {[](Program &, const Value &x) { x.Reshape({kTokens, 5}); }, "Reshape of x: with a token count of 8: [8, 5]"},
        {[](Program &, const Value &x) { x.Narrow(1, 0, 3).Reshape({-1}); }, "pass it through Copy first"},
        {[](Program &, const Value &x) { x.Narrow(1, 4, 3); }, "3 elements from 4 on are outside axis 1"},
        {[](Program &, const Value &x) { x.Narrow(0, 0, 2); }, "with a token count of 1: 2 elements"},
        {[](Program &, const Value &x) { x.Permute({0, 0}); }, "Permute of x"},
        {[](Program &p, const Value &x) { Ops::Add(x, p.Input("z", kF32, {8, 6})); }, "with a token count of 7"},
        // Every second row is no straight line in the token count.
        {[](Program &p, const Value &x) { p.Call("Slice", Ops::Param::Slice{{0}, {99}, {0}, {2}}, {x}); },
         "node 0 (Slice): with a token count of 1"},
    };
    for (const auto &[record, text] : mistakes) {
        EXPECT_TRUE(IsInvalid(refusal(record), text));
    }
    EXPECT_TRUE(Fails(refusal([](Program &p, const Value &x) { p.Call("Sofmax", {}, {x}); }), ErrorCode::NOT_FOUND,
                      "node 0: no operation is called \"Sofmax\"; did you mean"));
    EXPECT_TRUE(IsInvalid(Program("", {.min = 3, .max = 2}).GetStatus(), "token counts"));
    EXPECT_TRUE(Fails(Program("", {.max = INT64_MAX}).GetStatus(), ErrorCode::RESOURCE_EXHAUSTED, "limit"));

    Program blind("", {.max = 4});
    blind.Output("y", Ops::Reduce(blind.Input("x", kF32, {4}).Narrow(0, 0, kTokens), {Ops::Param::Reduce::REDUCE_SUM}));
    EXPECT_TRUE(IsInvalid(blind.Compile().GetStatus(), "no input, state or output has that in its dims"));
}

TEST(Program, RefusesAChangedShapeAtReplay)
{
    CompiledProgram compiled = *Doubling(4).Compile();
    const Floats w(4);
    Floats x(20);
    Floats y(20, 7);
    const auto run = [&](const Tensor &input, const Tensor &output) {
        return compiled.Run({{"x", input}, {"y", output}});
    };
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 2}), ViewOf(y, {3, 2})), "program \"doubling\": input \"w\" is not bound"));
    ASSERT_TRUE(Succeeds(compiled.Bind("w", ViewOf(w, {2, 2}))));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 3}), ViewOf(y, {3, 2})), "\"x\" is float32[3, 3], needs float32[3, 2]"));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {6}), ViewOf(y, {3, 2})), "as its dims are [tokens, 2]"));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 2}, {4, 1}), ViewOf(y, {3, 2})), "with strides [4, 1], needs"));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 2}), ViewOf(y, {2, 2})), "output \"y\" is float32[2, 2], needs"));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {5, 2}), ViewOf(y, {5, 2})), "the token count is 5, outside 1..4"));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 2}), ViewOf(x, {3, 2})), "input \"x\" overlaps output \"y\""));
    EXPECT_TRUE(IsInvalid(run(ViewOf(x, {3, 2}), ViewOf(std::span(y).first(5), {3, 2})), "20 bytes of data"));
    EXPECT_TRUE(Fails(compiled.Bind("W", ViewOf(w, {2, 2})), ErrorCode::NOT_FOUND, "did you mean \"w\""));
    EXPECT_THAT(y, testing::Each(7));

    EXPECT_TRUE(Succeeds(run(ViewOf(x, {3, 2}, {2, 1}), ViewOf(y, {3, 2}))));
    ASSERT_TRUE(Succeeds(compiled.Bind("y", ViewOf(y, {3, 2}))));
    EXPECT_TRUE(IsInvalid(compiled.Run({{"x", ViewOf(x, {4, 2})}}), "output \"y\" is float32[3, 2], needs"));
}

TEST(Program, TheTensorsOfARunServeThatRunAlone)
{
    CompiledProgram compiled = *Doubling(1).Compile();
    const Floats x = {1, 2};
    const Floats same = {1, 0, 0, 1};
    const Floats swap = {0, 1, 1, 0};
    Floats y(2);
    const Binding input = {"x", ViewOf(x, {1, 2})};
    const Binding output = {"y", ViewOf(y, {1, 2})};
    ASSERT_TRUE(Succeeds(compiled.Bind("w", ViewOf(same, {2, 2}))));
    ASSERT_TRUE(Succeeds(compiled.Run({input, output, {"w", ViewOf(swap, {2, 2})}})));
    EXPECT_THAT(y, ElementsAre(4, 2));
    ASSERT_TRUE(Succeeds(compiled.Run({input, output})));
    EXPECT_THAT(y, ElementsAre(2, 4));
    EXPECT_TRUE(IsInvalid(compiled.Run({input}), "output \"y\" is not bound"));
    EXPECT_TRUE(Fails(compiled.Run({output, {"v", {}}}), ErrorCode::NOT_FOUND, "\"v\""));
    EXPECT_TRUE(IsInvalid(compiled.Run({input}), "output \"y\" is not bound"));
    EXPECT_TRUE(IsInvalid(compiled.Run(), "input \"x\" is not bound"));
}

TEST(Program, AFloat32ScalarIsNotFusedAsIfItHad16Bits)
{
    Program program;
    const Value x = program.Input("x", TENSOR_DTYPE_BF16, {1});
    program.Output("y", Ops::Add(Ops::Mul(x, program.Input("factor", kF32, {})), x));
    const std::vector<bf16_t> three = {bf16_t(3.0F)};
    const Floats factor = {1.3F};
    std::vector<bf16_t> y(1);
    ASSERT_TRUE(Succeeds(
        program.Compile()->Run({{"x", ViewOf(three, {1})}, {"factor", ViewOf(factor, {})}, {"y", ViewOf(y, {1})}})));
    EXPECT_EQ(static_cast<float>(y[0]), 3.90625F + 3);
}

TEST(Program, ViewsCostNoNode)
{
    Program program("", {.max = 3});
    const Value x = program.Input("x", kF32, {kTokens, 6});
    const Value heads = x.Narrow(-1, 2, 4).Reshape({kTokens, 2, 2}).Permute({1, 0, 2});
    program.Output("y", Ops::Add(heads, x.Narrow(0, -1, 1).Narrow(1, 0, 2)).Reshape({-1}));
    EXPECT_EQ(KernelsOf(program).size(), 1U);

    CompiledProgram compiled = *program.Compile();
    EXPECT_EQ(compiled.GetArenaBytes(), 0U);
    const Floats counting = Counting(12);
    Floats y(8);
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(counting, {2, 6})}, {"y", ViewOf(y, {8})}})));
    EXPECT_THAT(y, ElementsAre(2 + 6, 3 + 7, 8 + 6, 9 + 7, 4 + 6, 5 + 7, 10 + 6, 11 + 7));
}

TEST(Program, AReshapedViewHasTheElementsOfAReshapedCopy)
{
    const std::vector<ProgramDims> shapes = {{24}, {2, 12}, {6, 4}, {4, 6}, {2, 3, 4}, {3, 2, 1, 2, 2}, {1, 12, 2}};
    const Floats x = Counting(200);
    int views = 0;
    for (const Dims &strides : std::vector<Dims>{{24, 8, 2}, {15, 5, 1}, {20, 4, 1}, {1, 8, 2}, {0, 0, 1}, {0, 0, 0}}) {
        for (const ProgramDims &dims : shapes) {
            Program program;
            program.Output("y", program.Input("x", kF32, {2, 3, 4}, strides).Reshape(dims));
            if (Result<CompiledProgram> compiled = program.Compile(); compiled.Ok()) {
                Floats y(24);
                ASSERT_TRUE(
                    Succeeds(compiled->Run({{"x", ViewOf(x, {2, 3, 4}, strides)}, {"y", ViewOf(y, DimsAt(dims, 1))}})));
                for (int64_t i = 0; i < 24; ++i) {
                    ASSERT_EQ(y[i], i / 12 * strides[0] + i / 4 % 3 * strides[1] + i % 4 * strides[2]);
                }
                ++views;
            }
        }
    }
    EXPECT_EQ(views, 7 + 3 + 2 + 2 + 3 + 7); // as many as torch.Tensor.view allows
}

TEST(Program, StatesKeepWhatNodesWrite)
{
    Program program("", {.max = 2});
    const Value totals = program.State("totals", kF32, {3, 2});
    const Value rows = totals.Narrow(0, 1, kTokens);
    const Value before = Ops::Relu(totals);
    program.Call("Elewise", Ops::Param::Elewise{Ops::Param::Elewise::ELEWISE_ADD},
                 {rows, program.Input("x", kF32, {kTokens, 2})}, {.into = {rows}});
    program.Output("growth", Ops::Sub(totals, before)); // fusing `before` into this would read the new totals
    CompiledProgram compiled = *program.Compile();

    const Floats x = {1, 2, 3, 4};
    Floats state(6, 10);
    Floats growth(6);
    ASSERT_TRUE(Succeeds(compiled.Bind("totals", ViewOf(state, {3, 2}))));
    ASSERT_TRUE(Succeeds(compiled.Bind("growth", ViewOf(growth, {3, 2}))));
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(x, {2, 2})}})));
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", ViewOf(x, {1, 2})}})));
    EXPECT_THAT(state, ElementsAre(10, 10, 12, 14, 13, 14));
    EXPECT_THAT(growth, ElementsAre(0, 0, 1, 2, 0, 0));
}

TEST(Program, AnErrorInDataNamesItsNodeAndSpoilsNothingElse)
{
    Program program;
    const Value table = program.Input("table", kF32, {3});
    program.Output("y", Ops::Add(Ops::Gather(table, program.Input("at", TENSOR_DTYPE_INT64, {3})), table));
    const Floats values = {10, 20, 30};
    const std::vector<int64_t> at = {2, 9, 0};
    Floats y(3);
    EXPECT_TRUE(
        Fails(program.Compile()->Run({{"table", ViewOf(values, {3})}, {"at", ViewOf(at, {3})}, {"y", ViewOf(y, {3})}}),
              ErrorCode::OUT_OF_RANGE, "node 0 (Gather): GatherOperation"));
    EXPECT_THAT(y, ElementsAre(40, 20, 40));
}

TEST(Arena, AChainOfAHundredNeedsTwoIntermediates)
{
    for (const bool fuse : {false, true}) {
        Program program("", {.max = 16});
        const Value one = program.Input("one", kF32, {});
        Value x = program.Input("x", kF32, {kTokens, 64});
        for (int i = 0; i < 100; ++i) {
            x = Ops::Add(x, one);
        }
        program.Output("y", x);
        CompiledProgram compiled = *program.Compile({.fuse = fuse});
        EXPECT_EQ(compiled.GetArenaBytes(), 2 * sizeof(float) * 16 * 64);
        const Floats ones(128, 1);
        Floats y(128);
        ASSERT_TRUE(Succeeds(
            compiled.Run({{"one", ViewOf(ones, {})}, {"x", ViewOf(ones, {2, 64})}, {"y", ViewOf(y, {2, 64})}})));
        EXPECT_THAT(y, testing::Each(101));
    }
}

TEST(Arena, TensorsInUseTogetherNeverOverlap)
{
    std::mt19937 random(6);
    std::vector<Detail::Lifetime> all(300);
    size_t sum = 0;
    for (Detail::Lifetime &each : all) {
        each = {.bytes = 1 + random() % 5000, .firstNode = random() % 100};
        each.lastNode = each.firstNode + random() % 8;
        sum += each.bytes;
    }
    const size_t total = *Detail::PackByLifetime(all);
    EXPECT_LT(total, sum / 5);
    for (const Detail::Lifetime &a : all) {
        ASSERT_TRUE(a.offset % Buffer::kAlignment == 0 && a.offset + a.bytes <= total);
        for (const Detail::Lifetime &b : all) {
            ASSERT_TRUE(&a == &b || a.lastNode < b.firstNode || b.lastNode < a.firstNode ||
                        a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
        }
    }
}

class AmbientTile : public testing::Test {
protected:
    void TearDown() override { TileShape::Current().Reset(); }
};

TEST_F(AmbientTile, IsReadWhileRecordingByNodesOfItsRank)
{
    Program program;
    const Value x = program.Input("x", kF32, {40, 30});
    TileShape::Current().SetVecTile({8, 16});
    std::thread([] { EXPECT_TRUE(TileShape::Current().GetVecTile().empty()); }).join();
    const Value rows = Ops::Gather(x, program.Input("at", TENSOR_DTYPE_INT32, {50}));
    const Value flat = Ops::Relu(rows.Reshape({-1}));
    program.Output("y", program.Call("Copy", Ops::Param::Copy(), {flat.Reshape({50, 30})}, {.tile = {5, 5}})[0]);
    TileShape::Current().SetVecTile({64});
    const ProgramExplanation explained = *program.Explain({}, 1);
    EXPECT_THAT(explained.nodes[0].selection.tile, ElementsAre(8, 16));
    EXPECT_TRUE(explained.nodes[1].call.GetTile().empty());
    EXPECT_THAT(explained.nodes[2].call.GetTile(), ElementsAre(5, 5));
}

TEST_F(AmbientTile, MustBePositiveAndANodesOwnMustHaveItsRank)
{
    Program own;
    own.Call("Copy", Ops::Param::Copy(), {own.Input("x", kF32, {4, 4})}, {.tile = {2}});
    EXPECT_TRUE(IsInvalid(own.GetStatus(), "tile"));
    for (const int64_t extent : {0, -4}) {
        TileShape::Current().SetVecTile({extent, 2, 2});
        Program program;
        Ops::Relu(program.Input("x", kF32, {4}));
        EXPECT_TRUE(IsInvalid(program.GetStatus(), "(ACTIVATION_RELU) of x[4]: the tile is ["));
    }
}

} // namespace
} // namespace Mki
