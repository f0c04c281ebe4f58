#include <cmath>
#include <numeric>
#include <tuple>

#include "asdops/params/kv_cache_write.h"
#include "asdops/params/paged_attention.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::Int8CacheTests {
namespace {

using AsdOps::OpParam::KvCacheWrite;
using AsdOps::OpParam::PagedAttention;
using enum ErrorCode;

// Token t goes to slot t, and the other slots hold NaN.
Call Writing(const HostTensor &k, const HostTensor &v, int64_t pages = 2, int64_t pageSize = 2)
{
    const Dims &dims = k.desc.dims;
    std::vector<int64_t> slots(dims[0]);
    std::iota(slots.begin(), slots.end(), 0);
    const auto codes = [&] { return Values(kI8, {pages, pageSize, dims[1], dims[2]}, {9}); };
    const auto scales = [&] { return Values(kF32, {pages, pageSize, dims[1]}, {kNaN}); };
    return {KvCacheWrite(), {k, v, codes(), codes(), Int64s({dims[0]}, slots), scales(), scales()}};
}

Call Attending(const HostTensor &q, const Call &write)
{
    const std::vector<HostTensor> cache = RunOnce(write).outputs;
    std::vector<int64_t> pages(cache[0].desc.dims[0]);
    std::iota(pages.begin(), pages.end(), 0);
    return {PagedAttention(),
            {q,
             cache[0],
             cache[1],
             Int64s({1, std::ssize(pages)}, pages),
             Int64s({2}, {0, q.desc.dims[0]}),
             Int64s({1}, {write.inputs[0].desc.dims[0]}),
             {},
             {},
             cache[2],
             cache[3]}};
}

Call Sample() { return Writing(Uniform(Desc(kBF16, {3, 2, 5}), -1, 1), Uniform(Desc(kBF16, {3, 2, 5}), -1, 1)); }
MKI_TEST_COMMON_RULES(Int8Cache, Sample);

TEST(Int8Cache, ScalesEachHeadByItsLargestMagnitudeAndRoundsToEven)
{
    const HostTensor k = Values(kF32, {1, 4, 3}, {-254, 1, 3, 0, 0, 0, 1, kInfinity, 1, kNaN, 1, 1});
    const Call call = Writing(k, k, 1, 1);
    EXPECT_TRUE(Gives(call, {-127, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
    const std::vector<double> scales = ValuesOf(RunOnce(call).outputs.at(2));
    EXPECT_TRUE(scales[0] == 2 && scales[1] == 0 && std::isnan(scales[2]) && std::isnan(scales[3]));
}

TEST(Int8Cache, NeedsBothScalesAndOnlyItDoes)
{
    const Call attend = Attending(Uniform(Desc(kF32, {1, 2, 5}), -1, 1), Sample());
    for (const auto &[call, cache, scales] : {std::tuple(Sample(), 2, 5), {attend, 1, 8}}) {
        const HostTensor floats = Values(kBF16, {2, 2, 2, 5}, {0});
        EXPECT_TRUE(IsRefused(call.With(scales, {}), INVALID_ARGUMENT, "both or neither"));
        EXPECT_TRUE(
            IsRefused(call.With(scales, {}).With(scales + 1, {}), INVALID_ARGUMENT, "needs kScales and vScales"));
        EXPECT_TRUE(
            IsRefused(call.With(cache, floats).With(cache + 1, floats), INVALID_ARGUMENT, "kCache, with scales,"));
        EXPECT_TRUE(IsRefused(call.With(scales + 1, Values(kF32, {2, 2}, {1})), INVALID_ARGUMENT, "each cached head"));
    }
}

TEST(Int8Cache, KeepsAttentionWithinItsBoundDespiteOutliers)
{
    constexpr int64_t kKeys = 150;
    constexpr int64_t kSize = 64;
    const HostTensor k = Uniform(Desc(kF32, {kKeys, 1, kSize}), -1, 1);
    const HostTensor v = Uniform(Desc(kF32, {kKeys, 1, kSize}), -1, 1);
    constexpr double kOutlier = 4;
    for (int64_t key = 0; key < kKeys; ++key) {
        Set(k, key * kSize + 3, kOutlier);
    }
    for (const int64_t queries : {1, 20}) {
        const Call call = Attending(Uniform(Desc(kF32, {queries, 2, kSize}), -0.5, 0.5), Writing(k, v, 10, 16));
        const Call exact = {PagedAttention(),
                            {call.inputs[0], View(k, {1, kKeys, 1, kSize}), View(v, {1, kKeys, 1, kSize}),
                             Int64s({1, 1}, {0}), call.inputs[4], call.inputs[5]}};
        const double ofScore = 0.5 * kSize / std::sqrt(kSize) * kOutlier / 254;
        const std::vector<double> rounded = OutputOf(call);
        for (size_t i = 0; const double expected : OutputOf(exact)) {
            ASSERT_NEAR(rounded[i++], expected, std::expm1(2 * ofScore) + 1.0 / 254);
        }
    }
}

TEST(Int8Cache, SpoilsOnlyTheQueriesThatSeeAHeadWhichWasNotFinite)
{
    const HostTensor k = Values(kF16, {3, 1, 1}, {1});
    const std::vector<double> y = OutputOf(Attending(k, Writing(k, Values(kF16, {3, 1, 1}, {127, 127, kInfinity}))));
    EXPECT_TRUE(y[0] == 127 && y[1] == 127 && std::isnan(y[2]));
}

} // namespace
} // namespace Mki::Test::Int8CacheTests
