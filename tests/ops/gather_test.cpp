#include "asdops/params/gather.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::GatherTests {
namespace {

using AsdOps::OpParam::Gather;
using enum ErrorCode;

Call Gathering(const Gather &param, const TensorDesc &x, const TensorDesc &indices)
{
    const int64_t extent = x.dims[param.axis < 0 ? param.axis + x.Rank() : param.axis];
    return {param, {RandomBits(x), WholeNumbers(indices, param.wrapNegative ? -extent : 0, extent - 1)}};
}

Call Sample() { return Gathering({1}, Desc(kF32, {3, 5, 20}), Desc(kI32, {2, 4})); }
MKI_TEST_COMMON_RULES(Gather, Sample);

TEST(Gather, CopiesSlicesOfEveryDtypeAndLength)
{
    for (const TensorDType dtype : kDtypes) {
        for (const int64_t extent : kAwkwardExtents) {
            ASSERT_TRUE(Passes(Gathering({0}, Desc(dtype, {9, extent}), Desc(kI32, {7}))));
            ASSERT_TRUE(Passes(Gathering({-1, true}, Desc(dtype, {3, 50}), Desc(kI64, {extent}))));
        }
    }
}

TEST(Gather, CountsNegativeIndicesFromTheEndOnlyWhenAsked)
{
    const std::vector<HostTensor> inputs = {Values(kF32, {3}, {10, 20, 30}), Int64s({3}, {-1, 1, -3})};
    EXPECT_TRUE(Gives({Gather{0, true}, inputs}, {30, 20, 10}));
    EXPECT_TRUE(FindsBadData({Gather{0, false}, inputs}, OUT_OF_RANGE, "indices"));
}

TEST(Gather, TakesEmptyTensors)
{
    EXPECT_TRUE(Passes(Gathering({0}, Desc(kF32, {4, 3}), Desc(kI32, {2, 0}))));
    EXPECT_TRUE(Passes(Gathering({0}, Desc(kF32, {4, 0}), Desc(kI32, {2}))));
    EXPECT_TRUE(Passes(Gathering({1}, Desc(kF32, {0, 4}), Desc(kI32, {2}))));
    EXPECT_TRUE(Passes({Gather{}, {Values(kF32, {0, 3}, {}), Int64s({0}, {})}}));
}

TEST(Gather, ReportsABadIndexAndStillGathersTheRest)
{
    for (const int64_t bad : {int64_t{8}, int64_t{-9}, int64_t{1} << 32, kMaxInt64, kLeastInt64}) {
        for (const Gather param : {Gather{0, false}, Gather{0, true}, Gather{1, false}, Gather{1, true}}) {
            const Call call = {param, {Uniform(Desc(kF32, {8, 8}), 1, 2), Int64s({5}, {7, 0, 1, bad, 2})}};
            EXPECT_TRUE(FindsBadData(call, OUT_OF_RANGE, StrCat("indices[3] is ", bad)));
            EXPECT_TRUE(FindsBadData(call.Scattered(), OUT_OF_RANGE, StrCat("indices[3] is ", bad)));
        }
    }
    const HostTensor limits = Values(kI32, {3}, {-0x1p31, 0, 0x1p31 - 1});
    EXPECT_TRUE(FindsBadData({Gather{0, true}, {Values(kI8, {2}, {1}), limits}}, OUT_OF_RANGE));
}

TEST(Gather, ReportsABadIndexIntoAnEmptyTensor)
{
    EXPECT_TRUE(FindsBadData({Gather{}, {Values(kF32, {0, 3}, {}), Int64s({1}, {0})}}, OUT_OF_RANGE));
    EXPECT_TRUE(FindsBadData({Gather{}, {Values(kF32, {3, 0}, {}), Int64s({1}, {3})}}, OUT_OF_RANGE));
}

TEST(Gather, GivesTheSameBitsWithAnyWorkersAlsoPastTheCache)
{
    for (Call call : {Gathering({0}, Desc(kF16, {20, 1501}), Desc(kI32, {41})),
                      Gathering({0}, Desc(kU8, {3, 100'003}), Desc(kI64, {2})),
                      Gathering({1}, Desc(kF32, {7, 50, 3}), Desc(kI32, {1001})),
                      Gathering({1, true}, Desc(kF64, {3, 99}), Desc(kI64, {5003}))}) {
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call.Scattered()));
        call.target = TinyCacheTarget();
        call.layout.offset = 1;
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
        Set(call.inputs[1], call.inputs[1].Numel() - 1, 12345);
        EXPECT_TRUE(FindsBadData(call, OUT_OF_RANGE, "12345"));
    }
}

TEST(Gather, RefusesABadAxisIndexDtypeOrRank)
{
    const HostTensor x = Values(kF32, {2, 2}, {1});
    const HostTensor indices = Int64s({2}, {0});
    for (const int64_t axis : {int64_t{2}, int64_t{-3}, kLeastInt64}) {
        EXPECT_TRUE(IsRefused({Gather{axis}, {x, indices}}, INVALID_ARGUMENT, "axis"));
    }
    EXPECT_TRUE(IsRefused({Gather{}, {View(x, {}), indices}}, INVALID_ARGUMENT, "rank 0"));
    EXPECT_TRUE(IsRefused({Gather{}, {x, Values(kF32, {2}, {0})}}, INVALID_ARGUMENT, "int32 or int64"));
    EXPECT_TRUE(IsRefused({Gather{}, {x, Values(kI16, {2}, {0})}}, INVALID_ARGUMENT, "int32 or int64"));
    EXPECT_TRUE(IsRefused({Gather{}, {x, View(indices, Dims(kMaxRank, 1))}}, INVALID_ARGUMENT, "rank"));
    EXPECT_TRUE(IsRefused({Gather{}, {x, indices}, {.inPlace = {{0, 0}}}}, INVALID_ARGUMENT, "in place"));
}

} // namespace
} // namespace Mki::Test::GatherTests
