#include "asdops/params/kv_cache_write.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::KvCacheWriteTests {
namespace {

using AsdOps::OpParam::KvCacheWrite;
using enum ErrorCode;

HostTensor Numbers(TensorDType dtype, const Dims &dims) { return Uniform(Desc(dtype, dims), -4, 4); }

// Into 2 pages of 4 slots.
Call Writing(const HostTensor &slots, int64_t size = 9)
{
    const int64_t tokens = slots.Numel();
    return {KvCacheWrite(),
            {Numbers(kF32, {tokens, 2, size}), Numbers(kF32, {tokens, 2, 5}), Numbers(kF16, {2, 4, 2, size}),
             Numbers(kF16, {2, 4, 2, 5}), slots}};
}

Call Sample() { return Writing(Int64s({3}, {7, -1, 2})); }
MKI_TEST_COMMON_RULES(KvCacheWrite, Sample);

TEST(KvCacheWrite, RoundsFloat32ToNearestEven)
{
    for (const auto &[dtype, half] : {std::pair{kF16, 0x1p-11}, {kBF16, 0x1p-8}}) {
        const HostTensor x = Values(kF32, {1, 1, 3}, {1 + half, 1 + 3 * half, 1 + half + 0x1p-23});
        const HostTensor cache = Values(dtype, {2, 1, 1, 3}, {7});
        EXPECT_TRUE(
            Gives({KvCacheWrite(), {x, x, cache, cache, Int64s({1}, {1})}}, {7, 7, 7, 1, 1 + 4 * half, 1 + 2 * half}));
    }
}

TEST(KvCacheWrite, KeepsTheLastTokenOfASlot)
{
    const HostTensor x = Values(kI8, {5, 1, 1}, {1, 2, 3, 4, 5});
    const HostTensor cache = Values(kI8, {1, 3, 1, 1}, {0});
    EXPECT_TRUE(Gives({KvCacheWrite(), {x, x, cache, cache, Int64s({5}, {2, 0, 2, -1, 2})}}, {2, 0, 5}));
    for (const int64_t tokens : {200, 1100}) { // a GPU has one way for a few, and another for many
        Call call = Writing(WholeNumbers(Desc(kI32, {tokens}), -1, 7), 64);
        call.layout.inPlace = {{0, 2}, {1, 3}};
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
    }
}

TEST(KvCacheWrite, ReportsASlotOutsideTheCachesAndStillStoresTheOtherTokens)
{
    EXPECT_TRUE(FindsBadData(Writing(Int64s({3}, {0, 8, 1})), OUT_OF_RANGE, "slots[1] is 8, outside -1..7"));
    EXPECT_TRUE(FindsBadData(Writing(Values(kI32, {3}, {0, 1, -2})), OUT_OF_RANGE, "slots[2] is -2"));
}

TEST(KvCacheWrite, RefusesBadShapesAndDtypes)
{
    const auto isRefusedWith = [](size_t input, TensorDType dtype, const Dims &dims, std::string_view text) {
        Call call = Sample();
        call.inputs[input] = Numbers(dtype, dims);
        return IsRefused(call, INVALID_ARGUMENT, text);
    };
    EXPECT_TRUE(isRefusedWith(0, kF32, {3, 18}, "needs [T, Hk, D]"));
    EXPECT_TRUE(isRefusedWith(1, kF32, {3, 1, 5}, "needs [3, 2, Dv]"));
    EXPECT_TRUE(isRefusedWith(1, kF16, {3, 2, 5}, "(v) is float16"));
    EXPECT_TRUE(isRefusedWith(2, kF16, {2, 2, 4, 9}, "needs [pages, pageSize, 2, 9]"));
    EXPECT_TRUE(isRefusedWith(2, kI16, {2, 4, 2, 9}, "(kCache) is int16"));
    EXPECT_TRUE(isRefusedWith(3, kF16, {4, 2, 2, 5}, "needs [2, 4, 2, 5]"));
    EXPECT_TRUE(isRefusedWith(3, kBF16, {2, 4, 2, 5}, "(vCache) is bfloat16"));
    EXPECT_TRUE(isRefusedWith(4, kI32, {2}, "one for each token"));
}

} // namespace
} // namespace Mki::Test::KvCacheWriteTests
