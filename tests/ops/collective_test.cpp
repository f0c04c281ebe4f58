// What one process can know of the collectives. tests/collectives/ runs them among several.
#include "asdops/context.h"
#include "asdops/params/all_gather.h"
#include "asdops/params/broadcast.h"
#include "asdops/params/reduce_scatter.h"
#include "mki/communicator.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::CollectiveTests {
namespace {

using AsdOps::OpParam::AllGather;
using AsdOps::OpParam::AllReduce;
using AsdOps::OpParam::Broadcast;
using AsdOps::OpParam::ReduceScatter;
using enum ErrorCode;

template <class Param> Call Sample() { return {Param(), {Uniform(Desc(kF16, {3, 4, 20}), -4, 4)}}; }
MKI_TEST_COMMON_RULES(AllReduce, Sample<AllReduce>);
MKI_TEST_COMMON_RULES(AllGather, Sample<AllGather>);
MKI_TEST_COMMON_RULES(ReduceScatter, Sample<ReduceScatter>);
MKI_TEST_COMMON_RULES(Broadcast, Sample<Broadcast>);

Call On(const Any &param, const Dims &dims, TensorDType dtype = kF32) { return {param, {Values(dtype, dims, {1})}}; }

Explanation Explain(const Call &call) { return call.GetOperation().Explain(call.ToLaunch()); }

TEST(Collectives, InferShapesForRanksThatAreNotHere)
{
    EXPECT_EQ(Explain(On(AllGather{.ranks = 8, .axis = -1}, {3, 5})).outTensors.at(0).dims, Dims({3, 40}));
    EXPECT_EQ(Explain(On(ReduceScatter{.ranks = 3}, {6, 5})).outTensors.at(0).dims, Dims({2, 5}));
    EXPECT_EQ(Explain(On(Broadcast{.ranks = 3, .root = 2}, {})).outTensors.at(0).dims, Dims());
}

TEST(Collectives, RefuseRanksRootsAndAxesThatCannotBe)
{
    EXPECT_TRUE(IsRefused(On(AllReduce{.ranks = 0}, {4}), INVALID_ARGUMENT, "ranks is 0, outside 1..65536"));
    EXPECT_TRUE(IsRefused(On(ReduceScatter{.ranks = 0}, {4}), INVALID_ARGUMENT, "ranks is 0"));
    EXPECT_TRUE(IsRefused(On(Broadcast{.ranks = 2, .root = 2}, {4}), INVALID_ARGUMENT, "root is 2, outside 0..1"));
    EXPECT_TRUE(IsRefused(On(ReduceScatter{.ranks = 3}, {4}), INVALID_ARGUMENT, "needs a multiple of the 3 ranks"));
    EXPECT_TRUE(IsRefused(On(AllGather(), {}), INVALID_ARGUMENT, "rank 0 has no axes"));
    EXPECT_TRUE(IsRefused(On(AllReduce(), {4}, kBool), UNSUPPORTED, "bool"));
    const HostTensor huge = View(Values(kU8, {1}, {1}), {int64_t{1} << 50}, {0});
    EXPECT_TRUE(IsRefused({AllGather{.ranks = 65536}, {huge}}, INVALID_ARGUMENT, "overflow"));
}

TEST(Collectives, RefuseToLaunchWithoutTheRanksOfTheirPlan)
{
    std::vector<float> x(4);
    const auto runWith = [&](Communicator *communicator) {
        return Context({.communicator = communicator})
            .Run("AllReduce", AllReduce{2}, {ViewOf(x, {4})}, {ViewOf(x, {4})});
    };
    if (runWith(nullptr).Code() == UNSUPPORTED) {
        GTEST_SKIP() << runWith(nullptr).Message();
    }
    EXPECT_TRUE(IsError(runWith(nullptr), INVALID_ARGUMENT, "AllReduceOperation: ranks is 2, but the launch has no"));
    EXPECT_TRUE(IsError(runWith(*Communicator::World()), INVALID_ARGUMENT, "ranks is 2, but the communicator has 1"));
    EXPECT_TRUE(IsError(Communicator::WrapMpi(0).GetStatus(), INVALID_ARGUMENT, "MPI_Init has not been called"));
}

TEST(Collectives, LeaveToMpiOnlyWhatItDoesAsPromised)
{
    const auto chosen = [](const AllReduce &param, TensorDType dtype, Promises required = {}) {
        Call call = On(param, {4}, dtype);
        call.target = Target::Cpu();
        LaunchParam launch = call.ToLaunch();
        launch.SetRequired(required);
        return call.GetOperation().Explain(launch).chosen->name;
    };
    EXPECT_EQ(chosen({}, kF32), "AllReduceKernel");
    EXPECT_EQ(chosen({}, kBF16), "AllReduceOrderedKernel");
    EXPECT_EQ(chosen({.reduceType = AllReduce::REDUCE_MAX}, kF32), "AllReduceOrderedKernel");
    EXPECT_EQ(chosen({}, kF32, Promise::BATCH_INVARIANT), "AllReduceOrderedKernel");
}

} // namespace
} // namespace Mki::Test::CollectiveTests
