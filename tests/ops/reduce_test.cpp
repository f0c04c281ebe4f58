#include <cmath>

#include "asdops/params/reduce.h"
#include "tests/ops/support/common_rules.h"
#include "tests/ops/support/selection.h"

namespace Mki::Test::ReduceTests {
namespace {

using AsdOps::OpParam::Reduce;
using enum Reduce::ReduceType;
using enum ErrorCode;

Call Sample() { return {Reduce{REDUCE_SUM, {1}}, {Uniform(Desc(kF32, {3, 20, 5}), -4, 4)}}; }
MKI_TEST_COMMON_RULES(Reduce, Sample);

TEST(Reduce, ComputesEachFunction)
{
    const HostTensor x = Values(kF32, {2, 3}, {1, 7, 4, -2, 9, -4});
    EXPECT_TRUE(Gives({Reduce{REDUCE_SUM}, {x}}, {15}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_MEAN, {-1}}, {x}}, {4, 1}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_MAX, {0}, true}, {x}}, {1, 9, 4}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_MIN, {1, 0}}, {x}}, {-4}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_ARGMAX, {0}}, {x}}, {0, 1, 0}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_ARGMIN, {1}}, {x}}, {0, 2}));
}

TEST(Reduce, HandlesEveryDtypeAlongTheInnerAndTheOuterAxis)
{
    for (const auto type : {REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX, REDUCE_ARGMIN}) {
        for (const TensorDType dtype : Each(type == REDUCE_MEAN ? kRealDtypes : kArithmeticDtypes)) {
            const HostTensor x = Uniform(Desc(dtype, {515, 19}), -50, 50);
            ASSERT_TRUE(Passes({Reduce{type, {0}}, {x}}));
            ASSERT_TRUE(Passes({Reduce{type, {1}}, {View(x, {5, 203})}}));
        }
    }
}

TEST(Reduce, ChoosesItsFamilyByTheReducedAxes)
{
    const auto kernelFor = [](const Dims &dims, const Dims &axes) {
        return ChosenKernel(Reduce{REDUCE_SUM, axes}, Desc(kF32, dims));
    };
    EXPECT_EQ(kernelFor({500, 1000}, {1}), "SumF32Kernel");
    EXPECT_EQ(kernelFor({100, 1000}, {0}), "SumF32OuterKernel");
    EXPECT_EQ(kernelFor({1000, 3}, {1}), "SumF32OuterKernel");
    EXPECT_EQ(kernelFor({500, 1000}, {}), "SumF32SplitKernel");
    EXPECT_EQ(kernelFor({5000, 10}, {0}), "SumF32SplitKernel");
}

TEST(Reduce, CutsLongReductionsAnywhereInTheirRuns)
{
    const HostTensor x = Uniform(Desc(kF64, {301, 3, 67}), -1, 1);
    EXPECT_TRUE(PassesAlikeWithAnyWorkers({Reduce{REDUCE_SUM, {0, 2}}, {x}}));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers({Reduce{REDUCE_MEAN, {0, 2}}, {View(x, {301, 67, 3})}}));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers({Reduce{REDUCE_ARGMIN, {0}}, {View(x, {7, 8643})}}));
}

TEST(Reduce, GivesTheSameBitsWhereRowsTakeTurns)
{
    for (const TensorDType dtype : {kF32, kBF16, kF64, kI32}) {
        const HostTensor x = Uniform(Desc(dtype, {11, 421}), -4, 4);
        for (const Call &inCache : {Call{Reduce{REDUCE_SUM, {1}}, {x}}, Call{Reduce{REDUCE_MIN, {1}}, {x}}}) {
            Call fromMemory = inCache;
            fromMemory.target.cacheBytes = 1024;
            EXPECT_TRUE(Passes(fromMemory));
            EXPECT_EQ(OutputOf(fromMemory), OutputOf(inCache));
        }
    }
}

// One running total in the input's own dtype would fail each of these.
TEST(Reduce, KeepsALongSum)
{
    constexpr int64_t kCount = 1 << 16;
    for (const auto &[dtype, tenth] : {std::pair{kF32, double{0.1F}}, {kF64, 0.1}}) {
        EXPECT_TRUE(Gives({Reduce{REDUCE_SUM}, {Values(dtype, {kCount}, {tenth})}}, {kCount * tenth}));
        EXPECT_TRUE(Gives({Reduce{REDUCE_MEAN, {0}}, {Values(dtype, {kCount, 2}, {tenth})}}, {tenth, tenth}));
    }
    EXPECT_TRUE(Gives({Reduce{REDUCE_MEAN}, {Values(kF16, {kCount}, {6e4})}}, {6e4}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_MEAN}, {Values(kBF16, {100}, {0x1p127})}}, {0x1p127}));
}

TEST(Reduce, PassesInfinitiesOnAndWrapsIntegers)
{
    EXPECT_TRUE(Gives({Reduce{REDUCE_SUM}, {Values(kF64, {3}, {1, kInfinity, 2})}}, {kInfinity}));
    EXPECT_TRUE(Gives({Reduce{REDUCE_SUM}, {Values(kI32, {10}, {0x1p30})}}, {-0x1p31}));
}

TEST(Reduce, FindsTheFirstOfEqualsAndTheFirstNaN)
{
    for (const auto &[type, sign] : {std::pair{REDUCE_ARGMAX, 1.0}, {REDUCE_ARGMIN, -1.0}}) {
        const Call call = {Reduce{type}, {Values(kF32, {30'000}, {-sign * kInfinity})}};
        EXPECT_TRUE(Gives(call, {0}));
        for (const auto &[value, first] : {std::pair{sign, 9001}, {kNaN, 17'003}}) {
            for (const int64_t later : {0, 1, 63, 12'000}) {
                Set(call.inputs[0], first + later, value);
            }
            EXPECT_TRUE(Gives(call, {static_cast<double>(first)}));
        }
    }
    EXPECT_TRUE(Gives({Reduce{REDUCE_ARGMIN}, {Int64s({3}, {0, kLeastInt64 + 1, kLeastInt64})}}, {2}));
}

TEST(Reduce, AddsNothingButHasNoExtremeOfIt)
{
    const HostTensor x = Values(kF32, {2, 0}, {});
    EXPECT_TRUE(Gives({Reduce{REDUCE_SUM, {1}}, {x}}, {0, 0}));
    EXPECT_TRUE(std::isnan(OutputOf({Reduce{REDUCE_MEAN}, {x}}).at(0)));
    EXPECT_TRUE(Gives({Reduce{REDUCE_MAX, {0}}, {x}}, {}));
    for (const auto type : {REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX, REDUCE_ARGMIN}) {
        EXPECT_TRUE(IsRefused({Reduce{type, {1}}, {x}}, INVALID_ARGUMENT, "axis 1 of dims [2, 0] has none"));
    }
}

TEST(Reduce, RefusesBadParametersAndDtypes)
{
    const HostTensor x = Values(kF32, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({Reduce{}, {x}}, INVALID_ARGUMENT, "reduceType"));
    EXPECT_TRUE(IsRefused({Reduce{REDUCE_SUM, {2}}, {x}}, INVALID_ARGUMENT, "axis is 2, outside -2..1"));
    EXPECT_TRUE(IsRefused({Reduce{REDUCE_SUM, {1, -1}}, {x}}, INVALID_ARGUMENT, "[1, -1] names axis 1 twice"));
    EXPECT_TRUE(IsRefused({Reduce{REDUCE_ARGMAX}, {x}}, INVALID_ARGUMENT, "takes one axis"));
    EXPECT_TRUE(IsRefused({Reduce{REDUCE_MEAN}, {Values(kI32, {2}, {1})}}, UNSUPPORTED, "int32"));
}

} // namespace
} // namespace Mki::Test::ReduceTests
