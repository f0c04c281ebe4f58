#include "asdops/params/masked_fill.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::MaskedFill;
using enum ErrorCode;

Call Masking(TensorDType dtype, const Dims &dims, const Dims &maskDims, Scalar value = 101.3)
{
    return {MaskedFill{value}, {RandomBits(Desc(dtype, dims)), RandomBits(Desc(kBool, maskDims))}};
}

Call Sample() { return Masking(kF16, {3, 4, 20}, {3, 1, 20}); }
MKI_TEST_COMMON_RULES(MaskedFill, Sample);

TEST(MaskedFill, HandlesEveryDtypeAndTail)
{
    for (const TensorDType dtype : kDtypes) {
        for (const int64_t extent : kAwkwardExtents) {
            ASSERT_TRUE(Passes(Masking(dtype, {3, extent}, {extent})));
            ASSERT_TRUE(Passes(Masking(dtype, {6, extent}, {6, 1})));
        }
    }
}

TEST(MaskedFill, BroadcastsItsMaskAtEveryRankInEveryLayout)
{
    for (size_t rank = 0; rank <= kMaxRank; ++rank) {
        for (const TensorDType dtype : kDtypes) {
            const Dims dims = RandomDims(rank);
            const Call call = Masking(dtype, dims, RandomBroadcastSource(dims));
            ASSERT_TRUE(Passes(call));
            ASSERT_TRUE(Passes(call.Scattered()));
        }
    }
    EXPECT_TRUE(Passes(Masking(kF32, {4, 0}, {4, 1})));
}

TEST(MaskedFill, WorksInPlace)
{
    for (const TensorDType dtype : kDtypes) {
        for (Call call : {Masking(dtype, {5, 71}, {71}), Masking(dtype, {5, 71}, {5, 71}).Scattered()}) {
            call.layout = {.inPlace = {{0, 0}}};
            ASSERT_TRUE(Passes(call));
        }
    }
}

TEST(MaskedFill, HidesNaNAndWritesSpecialValues)
{
    const HostTensor mask = Values(kBool, {3}, {1, 0, 1});
    EXPECT_TRUE(Gives({MaskedFill{0}, {Values(kF32, {3}, {kNaN, 4, kInfinity}), mask}}, {0, 4, 0}));
    for (const double value : {-kInfinity, kNaN, -0.0}) {
        for (const TensorDType dtype : Each(kRealDtypes)) {
            EXPECT_TRUE(Passes(Masking(dtype, {40}, {40}, value)));
        }
    }
    EXPECT_TRUE(Passes(Masking(kI64, {40}, {40}, kMostInt64 - 1)));
}

TEST(MaskedFill, GivesTheSameBitsWithAnyWorkersAlsoPastTheCache)
{
    for (const TensorDType dtype : Each(kOneOfEachWidth)) {
        Call call = Masking(dtype, {5, 13, 1031}, {13, 1031});
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call.Scattered()));
        call.target = TinyCacheTarget();
        call.layout.offset = 1;
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
    }
}

TEST(MaskedFill, RefusesAValueThatItsDtypeCannotHold)
{
    EXPECT_TRUE(IsRefused(Masking(kF16, {4}, {4}, -1e9), OUT_OF_RANGE, "float16"));
    EXPECT_TRUE(IsRefused(Masking(kI32, {4}, {4}, -kInfinity), OUT_OF_RANGE, "int32"));
    EXPECT_TRUE(IsRefused(Masking(kU8, {0}, {0}, 256), OUT_OF_RANGE, "uint8"));
}

TEST(MaskedFill, RefusesAMaskThatIsNotBoolOrWouldEnlargeX)
{
    const HostTensor x = Values(kF32, {4}, {1});
    EXPECT_TRUE(IsRefused({MaskedFill{}, {x, Values(kU8, {4}, {1})}}, INVALID_ARGUMENT, "bool"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {4}, {3}), INVALID_ARGUMENT, "[3]"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {4}, {1, 4}), INVALID_ARGUMENT, "[1, 4]"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {1, 4}, {2, 4}), INVALID_ARGUMENT, "[2, 4]"));
}

} // namespace
} // namespace Mki::Test
