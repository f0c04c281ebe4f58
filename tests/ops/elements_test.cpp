// GatherElements and ScatterElements.
#include "asdops/params/gather_elements.h"
#include "asdops/params/scatter_elements.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::ElementsTests {
namespace {

using AsdOps::OpParam::GatherElements;
using AsdOps::OpParam::ScatterElements;
using enum ErrorCode;
using enum ScatterElements::Reduction;

Call Scattering(const ScatterElements &param, const TensorDesc &x, const TensorDesc &indices)
{
    return {param,
            {Uniform(x, 0, 100), WholeNumbers(indices, 0, x.dims[param.axis] - 1),
             Uniform(Desc(x.dtype, indices.dims), 0, 100)}};
}

Call GatherSample()
{
    return {GatherElements{1}, {RandomBits(Desc(kF32, {3, 5, 20})), WholeNumbers(Desc(kI32, {2, 7, 18}), 0, 4)}};
}
Call ScatterSample() { return Scattering({1, SCATTER_ADD}, Desc(kF32, {3, 5, 20}), Desc(kI32, {2, 7, 18})); }
MKI_TEST_COMMON_RULES(GatherElements, GatherSample);
MKI_TEST_COMMON_RULES(ScatterElements, ScatterSample);

TEST(GatherElements, TakesIndicesThatAreSmallerThanX)
{
    const HostTensor x = Values(kI16, {2, 3}, {1, 2, 3, 4, 5, 6});
    EXPECT_TRUE(Gives({GatherElements{0}, {x, Int64s({3, 2}, {1, 0, 0, 0, 1, 1})}}, {4, 2, 1, 2, 4, 5}));
    EXPECT_TRUE(Gives({GatherElements{-1, true}, {x, Int64s({1, 2}, {-1, 0})}}, {3, 1}));
}

TEST(Elements, ReportABadIndexAndStillDoTheRest)
{
    const HostTensor x = Uniform(Desc(kF32, {4, 6}), 1, 2);
    for (const int64_t bad : {int64_t{4}, int64_t{-1}, int64_t{1} << 32, kLeastInt64}) {
        const HostTensor column = Int64s({3, 1}, {3, bad, 0});
        for (const HostTensor &indices : {View(column, {3, 6}, {1, 0}), Relaid(View(column, {3, 1}), {5, 1})}) {
            const std::string text = StrCat("indices[", indices.desc.dims[1], "] is ", bad, ", outside 0..3");
            EXPECT_TRUE(FindsBadData({GatherElements{}, {x, indices}}, OUT_OF_RANGE, text));
            EXPECT_TRUE(FindsBadData({ScatterElements{0, SCATTER_NONE}, {x, indices, x}}, OUT_OF_RANGE, text));
            EXPECT_TRUE(FindsBadData({ScatterElements{0, SCATTER_ADD}, {x, indices, x}}, OUT_OF_RANGE, text));
        }
    }
    const HostTensor empty = Values(kF32, {0}, {});
    EXPECT_TRUE(FindsBadData({GatherElements{}, {empty, Int64s({1}, {0})}}, OUT_OF_RANGE));
    EXPECT_TRUE(FindsBadData({ScatterElements{}, {empty, Int64s({1}, {0}), Values(kF32, {1}, {1})}}, OUT_OF_RANGE));
}

// A CPU checks several indices of a run at once.
TEST(ScatterElements, FindsANegativeIndexAtEveryPlaceOfARun)
{
    const HostTensor x = Uniform(Desc(kF32, {9}), 1, 2);
    for (int64_t place = 0; place < 9; ++place) {
        const HostTensor indices = WholeNumbers(Desc(kI32, {9}), 0, 8);
        Set(indices, place, -2);
        EXPECT_TRUE(Passes({ScatterElements{0, SCATTER_ADD, true}, {x, indices, x}}));
        EXPECT_TRUE(FindsBadData({ScatterElements{}, {x, indices, x}}, OUT_OF_RANGE, StrCat("indices[", place, "]")));
    }
}

TEST(Elements, RefuseIndicesAndUpdatesThatDoNotFit)
{
    const HostTensor x = Values(kF32, {2, 3}, {1});
    const HostTensor indices = Int64s({2, 2}, {0});
    EXPECT_TRUE(IsRefused({GatherElements{0}, {x, Int64s({2}, {0})}}, INVALID_ARGUMENT, "need the rank of x"));
    EXPECT_TRUE(IsRefused({GatherElements{0}, {x, Int64s({1, 4}, {0})}}, INVALID_ARGUMENT, "on axis 1"));
    EXPECT_TRUE(IsRefused({GatherElements{2}, {x, indices}}, INVALID_ARGUMENT, "axis is 2"));
    EXPECT_TRUE(IsRefused({GatherElements{0}, {x, x}}, INVALID_ARGUMENT, "int32 or int64"));
    EXPECT_TRUE(IsRefused({ScatterElements{}, {x, indices, View(x, {1, 3})}}, INVALID_ARGUMENT, "do not fit"));
    EXPECT_TRUE(IsRefused({ScatterElements{}, {x, indices, View(x, {6})}}, INVALID_ARGUMENT, "do not fit"));
    EXPECT_TRUE(IsRefused({ScatterElements{}, {x, indices, indices}}, INVALID_ARGUMENT, "int64, needs float32"));
    const HostTensor bools = Values(kBool, {2, 2}, {1});
    EXPECT_TRUE(IsRefused({ScatterElements{0, SCATTER_ADD}, {bools, indices, bools}}, INVALID_ARGUMENT, "bool"));
}

TEST(ScatterElements, KeepsTheOrderOfDuplicates)
{
    const HostTensor x = Values(kF64, {3}, {5, 0, 7});
    const HostTensor indices = Int64s({4}, {1, -2, 0, 1});
    const HostTensor updates = Values(kF64, {5}, {0x1p60, -0x1p60, 2, 1, 9});
    EXPECT_TRUE(Gives({ScatterElements{0, SCATTER_NONE, true}, {x, indices, updates}}, {2, 1, 7}));
    EXPECT_TRUE(Gives({ScatterElements{0, SCATTER_ADD, true}, {x, indices, updates}}, {7, 1, 7}));
}

TEST(ScatterElements, RoundsALongSumOnceAndWrapsIntegers)
{
    const auto adding = [](TensorDType dtype, double first, int64_t ones) {
        return Call{ScatterElements{0, SCATTER_ADD},
                    {Values(dtype, {1}, {first}), Int64s({ones}, {0}), Values(dtype, {ones}, {1})}};
    };
    EXPECT_TRUE(Gives(adding(kBF16, 0, 4608), {4608}));
    EXPECT_TRUE(Gives(adding(kF16, 2048, 100), {2148}));
    EXPECT_TRUE(Gives(adding(kF32, 0x1p24, 100), {0x1p24 + 100}));
    EXPECT_TRUE(Gives(adding(kI8, 127, 2), {-127}));
}

TEST(ScatterElements, TakesFewOrManyUpdatesAlongOrAcrossRows)
{
    for (const TensorDType dtype : {kF32, kF16, kBF16, kF64, kU8, kI32}) {
        for (const auto reduction : {SCATTER_NONE, SCATTER_ADD}) {
            for (const int64_t length : {3, 45}) {
                const TensorDesc x = Desc(dtype, {40, 41});
                ASSERT_TRUE(Passes(Scattering({1, reduction}, x, Desc(kI32, {5, length}))));
                ASSERT_TRUE(Passes(Scattering({0, reduction}, x, Desc(kI64, {length, 19}))));
                ASSERT_TRUE(Passes(Scattering({0, reduction}, x, Desc(kI64, {length, 19}, {1, 0}))));
            }
        }
    }
}

TEST(ScatterElements, GivesTheSameBitsWithAnyWorkers)
{
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(Scattering({0, SCATTER_ADD}, Desc(kF32, {9, 201}), Desc(kI32, {30, 201}))));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(Scattering({1, SCATTER_NONE}, Desc(kF16, {3, 50}), Desc(kI64, {3, 4100}))));
}

} // namespace
} // namespace Mki::Test::ElementsTests
