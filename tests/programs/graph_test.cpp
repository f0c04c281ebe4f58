// On a GPU a program is one graph launch. The host runner counts them.
#include "asdops/params/params.h"
#include "asdops/registry.h"
#include "mki/communicator.h"
#include "mki/cuda_graph.h"
#include "tests/host_runner/gpu_fixture.h"
#include "tests/host_runner/runner/runtime_api.h"
#include "tests/programs/support.h"

namespace Mki {
namespace {

using HostRunner::Counts;
using HostRunner::GraphCounts;
using testing::ElementsAre;

class ProgramOnCuda : public GpuFixture {
protected:
    static Tensor Rows(float *data, int64_t rows) { return ViewOf(std::span(data, rows * 2), {rows, 2}); }

    CompiledProgram CompileDoubling(size_t maxGraphs, Stream &stream)
    {
        CompiledProgram compiled = *Doubling(3).Compile({.target = target_, .stream = &stream, .maxGraphs = maxGraphs});
        EXPECT_TRUE(Succeeds(compiled.Bind("w", Rows(Upload(Floats{0, 1, 1, 0}), 2))));
        x_ = Upload(Floats{1, 2, 3, 4, 5, 6});
        GraphCounts() = {};
        return compiled;
    }

    Floats Run(CompiledProgram &compiled, float *y, int64_t tokens)
    {
        std::fill_n(y, tokens * 2, -1);
        EXPECT_TRUE(Succeeds(compiled.Run({{"x", Rows(x_, tokens)}, {"y", Rows(y, tokens)}})));
        return Download(y, tokens * 2);
    }

    float *x_ = nullptr;
};

TEST_F(ProgramOnCuda, IsOneGraphForEachTokenCountAndSetOfPointers)
{
    CompiledProgram compiled = CompileDoubling(2, stream_);
    auto *y = Allocate<float>(6);
    for (int round = 0; round < 3; ++round) {
        EXPECT_THAT(Run(compiled, y, 2), ElementsAre(4, 2, 8, 6));
        EXPECT_THAT(Run(compiled, y, 1), ElementsAre(4, 2));
    }
    EXPECT_EQ(GraphCounts(), (Counts{.captured = 2, .instantiated = 2, .launched = 6}));

    // The graph of two tokens is now the oldest.
    EXPECT_THAT(Run(compiled, Allocate<float>(2), 1), ElementsAre(4, 2));
    EXPECT_THAT(Run(compiled, y, 1), ElementsAre(4, 2));
    EXPECT_EQ(GraphCounts(), (Counts{.captured = 3, .instantiated = 2, .updated = 1, .launched = 8}));
    EXPECT_THAT(Run(compiled, y, 3), ElementsAre(4, 2, 8, 6, 12, 10));
}

TEST_F(ProgramOnCuda, LaunchesNodesSinglyWithoutGraphsOrOnTheDefaultStream)
{
    Stream legacy = *Stream::Wrap(kGpu, nullptr);
    for (const bool isLegacy : {false, true}) {
        CompiledProgram compiled = isLegacy ? CompileDoubling(4, legacy) : CompileDoubling(0, stream_);
        EXPECT_THAT(Run(compiled, Allocate<float>(2), 1), ElementsAre(4, 2));
        EXPECT_EQ(GraphCounts(), Counts());
    }
}

TEST_F(ProgramOnCuda, LeavesGraphsToTheCallerAmongSeveralRanks)
{
    Communicator ranks(nullptr, 0, 2, kGpu);
    CompiledProgram compiled = *Doubling(1).Compile({.target = target_, .stream = &stream_, .communicator = &ranks});
    ASSERT_TRUE(Succeeds(compiled.Bind("w", Rows(Upload(Floats{0, 1, 1, 0}), 2))));
    x_ = Upload(Floats{1, 2});
    GraphCounts() = {};
    EXPECT_THAT(Run(compiled, Allocate<float>(2), 1), ElementsAre(4, 2));
    EXPECT_EQ(GraphCounts(), Counts());
}

TEST_F(ProgramOnCuda, PacksForItsTargetAndCapturesCublasLt)
{
    constexpr int64_t kSide = 32;
    Program program;
    const Value x = program.Input("x", kF32, {kSide, kSide});
    const Value packed = program.Call("PackWeight", AsdOps::OpParam::PackWeight(), {x})[0];
    program.Output("y", program.Call("Linear", AsdOps::OpParam::Linear(), {x, packed})[0]);
    const bool hasCublasLt = AutoGen::GetOpByName("Linear")->FindKernel("LinearF32CublasLtKernel").Ok();
    EXPECT_EQ(KernelsOf(program, {.target = target_}).back(),
              hasCublasLt ? "LinearF32CublasLtKernel" : "LinearF32Kernel");

    CompiledProgram compiled = *program.Compile({.target = target_, .stream = &stream_});
    const auto square = [](float *data) { return ViewOf(std::span(data, kSide * kSide), {kSide, kSide}); };
    auto *y = Allocate<float>(kSide * kSide);
    GraphCounts() = {};
    ASSERT_TRUE(Succeeds(compiled.Run({{"x", square(Upload(Floats(kSide * kSide, 3)))}, {"y", square(y)}})));
    EXPECT_THAT(Download(y, kSide * kSide), testing::Each(9 * kSide));
    EXPECT_EQ(GraphCounts().launched, 1);
}

TEST_F(ProgramOnCuda, JoinsTheCallersCapture)
{
    CompiledProgram compiled = CompileDoubling(4, stream_);
    float *y = Upload(Floats{0, 0});
    CudaGraph graph;
    ASSERT_TRUE(
        Succeeds(graph.Capture(stream_, [&] { return compiled.Run({{"x", Rows(x_, 1)}, {"y", Rows(y, 1)}}); })));
    EXPECT_THAT(Download(y, 2), ElementsAre(0, 0));
    ASSERT_TRUE(Succeeds(graph.Launch()));
    EXPECT_THAT(Download(y, 2), ElementsAre(4, 2));
}

TEST_F(ProgramOnCuda, ReportsAnErrorInDataFromAReplay)
{
    Program program;
    program.Output("y", Ops::Gather(program.Input("x", kF32, {1, 2}), program.Input("at", TENSOR_DTYPE_INT32, {1})));
    CompiledProgram compiled = *program.Compile({.target = target_});
    const std::span<int32_t> at(Upload(std::vector<int32_t>{0}), 1);
    const Binding tensors[] = {
        {"x", Rows(Upload(Floats{1, 2}), 1)}, {"at", ViewOf(at, {1})}, {"y", Rows(Allocate<float>(2), 1)}};
    ASSERT_TRUE(Succeeds(compiled.Run(tensors)));
    EXPECT_TRUE(Succeeds(compiled.Synchronize()));
    at[0] = 5;
    ASSERT_TRUE(Succeeds(compiled.Run(tensors)));
    EXPECT_TRUE(Fails(compiled.Synchronize(), ErrorCode::OUT_OF_RANGE, "GatherOperation"));
}

} // namespace
} // namespace Mki
