#include "asdops/params/embedding_backward.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::EmbeddingBackwardTests {
namespace {

using AsdOps::OpParam::EmbeddingBackward;
using enum ErrorCode;

Call Summing(const EmbeddingBackward &param, TensorDType dtype, const TensorDesc &indices, int64_t width)
{
    Dims dims = indices.dims;
    dims.push_back(width);
    return {param, {Uniform(Desc(dtype, dims), -4, 4), WholeNumbers(indices, 0, param.numWeights - 1)}};
}

Call Sample() { return Summing({3}, kF32, Desc(kI32, {2, 5}), 20); }
MKI_TEST_COMMON_RULES(EmbeddingBackward, Sample);

TEST(EmbeddingBackward, SumsTheRowsOfEachIndex)
{
    const std::vector<HostTensor> inputs = {Values(kF32, {4, 1}, {1, 10, 3, 20}), Int64s({4}, {2, 0, 2, 0})};
    EXPECT_TRUE(Gives({EmbeddingBackward{4}, inputs}, {30, 0, 4, 0}));
    EXPECT_TRUE(Gives({EmbeddingBackward{4, 0}, inputs}, {0, 0, 4, 0}));
    EXPECT_TRUE(Gives({EmbeddingBackward{4, {}, true}, inputs}, {15, 0, 2, 0}));
}

TEST(EmbeddingBackward, TakesFewOrManyIndicesIntoSmallAndLargeTables)
{
    for (const int64_t rows : {1, 255, 257, 70'000}) {
        for (const int64_t count : {1, 33, 256, 1025, 5000}) {
            ASSERT_TRUE(Passes(Summing({rows, {}, count % 2 == 0}, kF32, Desc(kI32, {count}), 2)));
        }
    }
}

TEST(EmbeddingBackward, WritesZerosWhereThereIsNothingToAdd)
{
    EXPECT_TRUE(Gives(Summing({2, {}, true}, kF16, Desc(kI64, {3, 0}), 2), {0, 0, 0, 0}));
    EXPECT_TRUE(Passes(Summing({2}, kF32, Desc(kI64, {3}), 0)));
    EXPECT_TRUE(Passes({EmbeddingBackward{0}, {Values(kF32, {0, 4}, {}), Int64s({0}, {})}}));
}

TEST(EmbeddingBackward, KeepsALongSum)
{
    const HostTensor zeros = Int64s({4096}, {0});
    for (const TensorDType dtype : Each(kRealDtypes)) {
        EXPECT_TRUE(Gives({EmbeddingBackward{1}, {Values(dtype, {4096, 1}, {1}), zeros}}, {4096}));
    }
    // One running float32 total would be off by 1 part in 7,000.
    EXPECT_TRUE(Passes({EmbeddingBackward{1}, {Values(kF32, {100'000, 1}, {0.1}), Int64s({100'000}, {0})}}));
}

TEST(EmbeddingBackward, LetsPartialSumsExceedFloat16)
{
    const HostTensor zeros = Int64s({3}, {0});
    EXPECT_TRUE(Gives({EmbeddingBackward{1}, {Values(kF16, {3, 1}, {6e4, 6e4, -6e4}), zeros}}, {6e4}));
    EXPECT_TRUE(Gives({EmbeddingBackward{1, {}, true}, {Values(kF16, {3, 1}, {6e4}), zeros}}, {6e4}));
}

TEST(EmbeddingBackward, KeepsNaNAndInfinityInTheirOwnRows)
{
    for (const TensorDType dtype : Each(kRealDtypes)) {
        const HostTensor grad = Values(dtype, {6, 1}, {kNaN, 1, kInfinity, -kInfinity, kInfinity, kNaN});
        EXPECT_TRUE(Passes({EmbeddingBackward{5, 0}, {grad, Int64s({6}, {0, 1, 2, 2, 3, 4})}}));
    }
}

TEST(EmbeddingBackward, ReportsABadIndexAndStillSumsTheRest)
{
    for (const int64_t bad : {int64_t{4}, int64_t{-1}, int64_t{1} << 32, kMaxInt64, kLeastInt64}) {
        const Call call = {EmbeddingBackward{4, {}, true},
                           {Uniform(Desc(kF32, {4, 9}), 1, 2), Int64s({4}, {0, 3, bad, 0})}};
        EXPECT_TRUE(FindsBadData(call, OUT_OF_RANGE, StrCat("indices[2] is ", bad)));
        EXPECT_TRUE(FindsBadData(call.Scattered(), OUT_OF_RANGE, StrCat("indices[2] is ", bad)));
    }
    EXPECT_TRUE(FindsBadData({EmbeddingBackward{0}, {Values(kF32, {1, 2}, {1}), Int64s({1}, {0})}}, OUT_OF_RANGE));
    EXPECT_TRUE(FindsBadData({EmbeddingBackward{2}, {Values(kF32, {1, 0}, {}), Int64s({1}, {2})}}, OUT_OF_RANGE));
}

TEST(EmbeddingBackward, GivesTheSameBitsWithAnyWorkersAlsoPastTheCache)
{
    for (Call call : {Summing({301, 7}, kF32, Desc(kI32, {900}), 67), Summing({90}, kBF16, Desc(kI64, {40}), 1201),
                      Summing({5, {}, true}, kF64, Desc(kI64, {700}), 33)}) {
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call.Scattered()));
        call.target = TinyCacheTarget();
        call.layout.offset = 1;
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
        Set(call.inputs[1], call.inputs[1].Numel() - 1, 12345);
        EXPECT_TRUE(FindsBadData(call, OUT_OF_RANGE, "12345"));
    }
}

TEST(EmbeddingBackward, RefusesBadParametersAndShapes)
{
    const HostTensor grad = Values(kF32, {2, 3}, {1});
    const HostTensor indices = Int64s({2}, {0});
    const EmbeddingBackward param = {4};
    EXPECT_TRUE(IsRefused({EmbeddingBackward{-1}, {grad, indices}}, INVALID_ARGUMENT, "numWeights"));
    EXPECT_TRUE(IsRefused({EmbeddingBackward{kMaxInt64}, {grad, indices}}, INVALID_ARGUMENT, "overflows"));
    EXPECT_TRUE(IsRefused({EmbeddingBackward{4, 4}, {grad, indices}}, INVALID_ARGUMENT, "paddingIdx"));
    EXPECT_TRUE(IsRefused({EmbeddingBackward{4, -1}, {grad, indices}}, INVALID_ARGUMENT, "paddingIdx"));
    EXPECT_TRUE(IsRefused({param, {grad, Int64s({3}, {0})}}, INVALID_ARGUMENT, "[3]"));
    EXPECT_TRUE(IsRefused({param, {grad, View(indices, {2, 1})}}, INVALID_ARGUMENT, "[2, 1]"));
    EXPECT_TRUE(IsRefused({param, {View(grad, {}), View(indices, {})}}, INVALID_ARGUMENT, "grad"));
    EXPECT_TRUE(IsRefused({param, {grad, Values(kF32, {2}, {0})}}, INVALID_ARGUMENT, "int32 or int64"));
    EXPECT_TRUE(IsRefused({param, {Values(kI32, {2, 3}, {1}), indices}}, UNSUPPORTED, "int32"));
}

} // namespace
} // namespace Mki::Test::EmbeddingBackwardTests
