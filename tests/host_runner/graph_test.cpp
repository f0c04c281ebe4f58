// Launches can be captured in a CUDA graph and replayed. This runs on a GPU, or on the host runner.
#include <gmock/gmock.h>

#include <cstdlib>

#include "asdops/params/params.h"
#include "mki/runtime/cuda/check.cuh"
#include "op_desc/files.h"
#include "op_desc/recording.h"
#include "tests/core/row_cases.h"
#include "tests/host_runner/gpu_fixture.h"

namespace Mki {
namespace {

using testing::ElementsAre;
using CudaGraph = GpuFixture;
using Graph = std::shared_ptr<CUgraphExec_st>;

cudaStream_t HandleOf(const Stream &stream) { return static_cast<cudaStream_t>(stream.Handle()); }

Result<Graph> Capture(const Stream &stream, FunctionRef<Status()> work)
{
    MKI_RETURN_IF_ERROR(Cuda::Check(cudaStreamBeginCapture(HandleOf(stream), cudaStreamCaptureModeGlobal), "begin"));
    const Status status = work();
    cudaGraph_t graph = nullptr;
    const Status ended = Cuda::Check(cudaStreamEndCapture(HandleOf(stream), &graph), "end");
    const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owner(graph, &cudaGraphDestroy);
    MKI_RETURN_IF_ERROR(ended);
    MKI_RETURN_IF_ERROR(status);
    cudaGraphExec_t executable = nullptr;
    MKI_RETURN_IF_ERROR(Cuda::Check(cudaGraphInstantiate(&executable, graph, 0), "instantiate"));
    return Graph(executable, &cudaGraphExecDestroy);
}

Status Replay(const Result<Graph> &graph, Stream &stream)
{
    MKI_RETURN_IF_ERROR(graph.GetStatus());
    MKI_RETURN_IF_ERROR(Cuda::Check(cudaGraphLaunch(graph->get(), HandleOf(stream)), "replay"));
    return stream.Synchronize();
}

TEST_F(CudaGraph, AWaitSpoilsACapture)
{
    const Result<Graph> graph = Capture(stream_, [this] { return stream_.Synchronize(); });
    EXPECT_TRUE(Fails(graph.GetStatus(), ErrorCode::DEVICE_ERROR, "end: "));
}

// The bytes of every output, which it then overwrites with zeros.
std::string TakeOutputs(const Test::ResidentCall &call)
{
    Stream &stream = *call.GetRunInfo().stream;
    std::string all;
    for (const Tensor &output : call.GetLaunch().GetOutTensors()) {
        std::string bytes(output.desc.ByteSize(), '\0');
        EXPECT_TRUE(Succeeds(CopyMemory(bytes.data(), output.data, bytes.size(), stream)));
        EXPECT_EQ(cudaMemsetAsync(output.data, 0, bytes.size(), HandleOf(stream)), cudaSuccess);
        EXPECT_TRUE(Succeeds(stream.Synchronize()));
        all += bytes;
    }
    return all;
}

bool ExpectSameFromReplay(const Test::ResidentCall &call)
{
    const LaunchParam &launch = call.GetLaunch();
    for (const Tensor &output : launch.GetOutTensors()) {
        if (std::ranges::count(launch.GetInTensors(), output.data, &Tensor::data) != 0) {
            return false; // in place, no two launches start alike
        }
    }
    TakeOutputs(call);
    if (!call.Launch().Ok() || !call.Synchronize().Ok()) {
        return false;
    }
    const std::string launched = TakeOutputs(call);
    Stream &stream = *call.GetRunInfo().stream;
    const Result<Graph> graph = Capture(stream, [&] { return call.Launch(); });
    EXPECT_TRUE(TakeOutputs(call) == std::string(launched.size(), '\0')) << "it ran during the capture";
    EXPECT_TRUE(Succeeds(Replay(graph, stream)));
    EXPECT_TRUE(TakeOutputs(call) == launched);
    return true;
}

TEST_F(CudaGraph, EveryRowWaitsForItsReplayAndThenGivesTheBitsOfAPlainLaunch)
{
    // The host runner is slow, so there a few calls of each row have to do.
    ForEachRowCase(target_, std::getenv("MKI_HOST_RUNNER") != nullptr ? 2 : kEveryCall, ExpectSameFromReplay);
}

TEST_F(CudaGraph, AReplayReadsNewDataAndReportsItsErrors)
{
    float *table = Upload<float>({10, 20, 30});
    int32_t *indices = Upload<int32_t>({0, 0});
    auto *y = Allocate<float>(2);
    Context context({.target = target_, .stream = &stream_});
    const Result<Graph> graph = Capture(stream_, [&] {
        return context.Run("Gather", AsdOps::OpParam::Gather(),
                           {ViewOf(std::span(table, 3), {3}), ViewOf(std::span(indices, 2), {2})},
                           {ViewOf(std::span(y, 2), {2})});
    });
    const auto replayWith = [&](std::array<int32_t, 2> values) {
        MKI_RETURN_IF_ERROR(CopyMemory(indices, values.data(), sizeof(values), stream_));
        return Replay(graph, stream_);
    };
    for (int round = 0; round < 2; ++round) {
        EXPECT_TRUE(Fails(replayWith({1, 9}), ErrorCode::OUT_OF_RANGE, "indices[1] is 9"));
        EXPECT_THAT(Download(y, 2), ElementsAre(20, 0));
        EXPECT_TRUE(Succeeds(replayWith({2, 0})));
        EXPECT_THAT(Download(y, 2), ElementsAre(30, 10));
    }
}

TEST_F(CudaGraph, RecordingLeavesACaptureAloneAndAnErrorToItsOwner)
{
    const std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / ("mki-test-" + UniqueName());
    const Tensor table = ViewOf(std::span(Upload<float>({10, 20, 30}), 3), {3});
    const Tensor y = ViewOf(std::span(Allocate<float>(1), 1), {1});
    Context context({.target = target_, .stream = &stream_});
    const auto gather = [&](int32_t *index) {
        return context.Run("Gather", AsdOps::OpParam::Gather(), {table, ViewOf(std::span(index, 1), {1})}, {y});
    };
    const auto recorded = [&folder] {
        const Result<std::vector<Case>> cases = ReadCases(folder);
        return cases.Ok() && cases->size() == 1 ? ToString(ToJson(cases->front())) : "not one case";
    };
    int32_t *good = Upload<int32_t>({2});
    ASSERT_TRUE(Succeeds(StartRecording({.folder = folder, .savesFloats = true})));
    EXPECT_TRUE(Succeeds(Replay(Capture(stream_, [&] { return gather(good); }), stream_)));
    EXPECT_THAT(recorded(), testing::HasSubstr("a CUDA graph was being captured"));
    EXPECT_TRUE(Succeeds(gather(good)));
    EXPECT_THAT(recorded(), testing::HasSubstr(R"("data": [2])"));
    std::filesystem::remove_all(folder);

    ASSERT_TRUE(Succeeds(StartRecording({.folder = folder, .when = RecordWhen::ON_ERROR})));
    EXPECT_TRUE(Succeeds(gather(Upload<int32_t>({9}))));
    EXPECT_TRUE(Succeeds(gather(good)));
    StopRecording();
    EXPECT_TRUE(Fails(stream_.Synchronize(), ErrorCode::OUT_OF_RANGE, "indices[0] is 9"));
    EXPECT_THAT(recorded(), testing::HasSubstr("indices[0] is 9"));
    std::filesystem::remove_all(folder);
}

TEST_F(CudaGraph, ScratchGrowsDuringACaptureAndDoesNotMoveAfterIt)
{
    std::vector<float> weights(1 << 16);
    weights[777] = 1;
    const Tensor x = ViewOf(std::span(Upload(weights), weights.size()), {1 << 16});
    auto *y = Allocate<int64_t>(1);
    Context context({.target = target_, .stream = &stream_});
    const auto draw = [&] {
        return context.Run("Multinomial", AsdOps::OpParam::Multinomial(), {x}, {ViewOf(std::span(y, 1), {1})});
    };
    ASSERT_TRUE(Succeeds(context.ReserveScratch(16)));
    const Result<Graph> graph = Capture(stream_, draw);
    ASSERT_TRUE(Succeeds(context.ReserveScratch(1 << 22)));
    ASSERT_TRUE(Succeeds(Replay(graph, stream_)));
    EXPECT_THAT(Download(y, 1), ElementsAre(777));
}

} // namespace
} // namespace Mki
