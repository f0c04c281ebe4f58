#include <limits>
#include <numeric>

#include "asdops/params/linear.h"
#include "asdops/params/pack_weight.h"
#include "test_utils/compare.h"
#include "test_utils/reference.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::LinearTests {
namespace {

using AsdOps::OpParam::Linear;
using AsdOps::OpParam::PackWeight;
using enum ErrorCode;

constexpr PackWeight kNative = {PackWeight::PACK_NATIVE};
constexpr PackWeight kInt8 = {PackWeight::PACK_INT8};
constexpr PackWeight kInt4 = {PackWeight::PACK_INT4};

Call SampleOfLinear()
{
    return {Linear{}, {Uniform(Desc(kF16, {2, 3}), -1, 1), Uniform(Desc(kF16, {3, 3}), -1, 1), Values(kF16, {3}, {1})}};
}
MKI_TEST_COMMON_RULES(Linear, SampleOfLinear);

Call SampleOfPackWeight() { return {kInt8, {Uniform(Desc(kF16, {2, 3}), -1, 1)}}; }
MKI_TEST_COMMON_RULES(PackWeight, SampleOfPackWeight);

HostTensor Pack(const PackWeight &param, const HostTensor &weight) { return RunOnce({param, {weight}}).outputs.at(0); }

// Whole numbers that quantisation keeps: each group of a row starts with `extreme`, times a power of two of its own.
HostTensor OnTheGrid(const Dims &dims, int64_t groupSize, int64_t extreme)
{
    std::vector<double> values;
    for (int64_t i = 0; i < dims[0] * dims[1]; ++i) {
        const int64_t term = i % dims[1];
        const int64_t steps = term % groupSize == 0 ? extreme : RandomInteger(extreme + 1, -extreme - 1);
        values.push_back(static_cast<double>(steps * (1 + (i / dims[1] + term / groupSize) % 2)));
    }
    return Values(kF32, dims, values);
}

std::vector<double> ExactProduct(const HostTensor &x, const HostTensor &weight)
{
    const std::vector<double> left = ValuesOf(x);
    const std::vector<double> right = ValuesOf(weight);
    const int64_t depth = x.desc.dims[1];
    std::vector<double> sums;
    for (int64_t row = 0; row < x.desc.dims[0]; ++row) {
        for (int64_t column = 0; column < weight.desc.dims[0]; ++column) {
            sums.push_back(
                std::inner_product(&left[row * depth], &left[row * depth] + depth, &right[column * depth], 0.0));
        }
    }
    return sums;
}

// The bound for rounding x is wide. Here nothing has to be rounded, so one wrong term shows.
void ExpectExactQuantisedSums()
{
    for (PackWeight param : {kInt8, kInt4}) {
        for (const auto &[rows, groupSize] : {std::pair{1, 32}, {3, 96}, {6, 64}, {15, 32}, {10, 1024}}) {
            param.groupSize = groupSize;
            const HostTensor x = OnTheGrid({rows, 1130}, 32, -127);
            const HostTensor weight = OnTheGrid({70, 1130}, groupSize, param.format == kInt8.format ? -127 : -8);
            EXPECT_EQ(ValuesOf(RunOnce({Linear{}, {x, Pack(param, weight)}}).outputs.at(0)), ExactProduct(x, weight))
                << rows << " rows in groups of " << groupSize;
        }
    }
}

TEST(Linear, AddsQuantisedTermsExactly) { ExpectExactQuantisedSums(); }

TEST(Linear, OverflowsOverAQuantisedWeightOnlyIfItsResultDoes)
{
    const double infinity = std::numeric_limits<double>::infinity();
    for (const PackWeight &param : {kInt8, kInt4}) {
        const double extreme = param.format == kInt8.format ? -127 : -8;
        for (const int64_t rows : {1, 9}) {
            const auto product = [&](double x, double weight) {
                const HostTensor packed = Pack(param, Values(kF32, {3, 64}, {extreme * weight}));
                return ValuesOf(RunOnce({Linear{}, {Values(kF32, {rows, 64}, {127 * x}), packed}}).outputs.at(0));
            };
            EXPECT_EQ(product(0x1p120, 0x1p-30), std::vector(rows * 3, 64 * 127 * extreme * 0x1p90));
            EXPECT_EQ(product(0x1p-30, 0x1p120), std::vector(rows * 3, 64 * 127 * extreme * 0x1p90));
            EXPECT_EQ(product(0x1p120, 1), std::vector(rows * 3, -infinity));
        }
    }
}

TEST(Linear, BlamesAWeightThatIsNoFloat)
{
    const HostTensor weight = Values(kI8, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({Linear{}, {Values(kF32, {3}, {1}), weight}}, UNSUPPORTED, "Input 1 (weight) is int8"));
    EXPECT_TRUE(IsRefused({Linear{}, {Values(kF16, {3}, {1}), weight}}, INVALID_ARGUMENT, "(weight) is int8"));
}

// Some processors add int4 products in 16 bits. Here every one is as large as it can be, with either sign.
TEST(Linear, AddsTheLargestInt4ProductsWithoutOverflow)
{
    std::vector<double> row(32, 7);
    row[0] = -8;
    const HostTensor weight = Pack(kInt4, Values(kF32, {1, 32}, row));
    for (const double x : {127, -127}) {
        for (const int64_t rows : {1, 9}) {
            EXPECT_EQ(ValuesOf(RunOnce({Linear{}, {Values(kF32, {rows, 32}, {x}), weight}}).outputs.at(0)),
                      std::vector<double>(rows, x * (31 * 7 - 8)));
        }
    }
}

// On a CPU, these are several tiles of rows and several K blocks, and then a row of padding.
TEST(Linear, TakesATransposedX)
{
    const int64_t rows = TestedTarget()->IsCpu() ? 71 : 5;
    for (const auto &[dtype, param] : {std::pair{kBF16, kNative}, {kF32, kNative}, {kF16, kInt8}}) {
        const HostTensor x = View(Uniform(Desc(dtype, {1056, rows}), -1, 1), {rows, 1056}, {1, rows});
        EXPECT_TRUE(Passes({Linear{}, {x, Pack(param, Uniform(Desc(dtype, {17, 1056}), -1, 1))}}));
    }
}

TEST(Linear, MultipliesByTheTransposedWeight)
{
    const HostTensor x = Values(kF32, {2, 2}, {1, 2, 3, 4});
    const HostTensor weight = Values(kBF16, {3, 2}, {5, 6, 7, 8, 0, -1});
    for (const HostTensor &given : {weight, Pack(kNative, weight)}) {
        EXPECT_TRUE(Gives({Linear{}, {x, given, Values(kF16, {3}, {100, 200, 0})}}, {117, 223, -2, 139, 253, -4}));
    }
}

TEST(Linear, GivesTheBiasWithNoTerms)
{
    const HostTensor weight = Values(kF16, {2, 0}, {});
    for (const HostTensor &given : {weight, Pack(kNative, weight), Pack(kInt4, weight)}) {
        EXPECT_TRUE(Gives({Linear{}, {Values(kF16, {1, 0}, {}), given, Values(kF16, {2}, {1, 2})}}, {1, 2}));
    }
}

TEST(Linear, TakesSeveralBlocksAndRunsWithAnyWorkers)
{
    const bool isCpu = TestedTarget()->IsCpu();
    const HostTensor weight = Uniform(Desc(kBF16, {isCpu ? 203 : 67, isCpu ? 1100 : 290}), -1, 1);
    for (const HostTensor &given : {weight, Pack(kNative, weight), Pack(kInt8, weight)}) {
        for (const int64_t rows : {5, isCpu ? 151 : 65}) {
            const HostTensor x = Uniform(Desc(kBF16, {rows, weight.desc.dims[1]}), -1, 1);
            EXPECT_TRUE(PassesAlikeWithAnyWorkers({Linear{kF32}, {x, given}, {}, TinyCacheTarget()}));
        }
    }
}

TEST(Linear, KeepsALongSum)
{
    // One running float32 total would be off by 1 part in 7,000. An emulated GPU is too slow for as many terms.
    const int64_t depth = TestedTarget()->IsCpu() ? 300'000 : 6'000;
    const HostTensor weight = Values(kF32, {2, depth}, {0.1});
    for (const HostTensor &given : {weight, Pack(kNative, weight)}) {
        EXPECT_TRUE(Passes({Linear{}, {Values(kF32, {1, depth}, {1}), given}}));
    }
}

TEST(Linear, GivesARowTheSameBitsInAnyBatchOnRequest)
{
    const HostTensor x = Uniform(Desc(kF32, {19, 300}), -1, 1);
    for (const int64_t columns : {6, 20, 40}) { // each has another register block for one row
        const HostTensor weight = Uniform(Desc(kF16, {columns, 300}), -1, 1);
        for (const HostTensor &given : {weight, Pack(kNative, weight), Pack(kInt8, weight), Pack(kInt4, weight)}) {
            const auto firstRow = [&](int64_t rows) {
                const Call call = {Linear{}, {View(x, {rows, 300}), given}};
                return ValuesOf(View(RunOnce(call, Promise::BATCH_INVARIANT).outputs.at(0), {columns}));
            };
            EXPECT_TRUE(Passes({Linear{}, {View(x, {1, 300}), given}}));
            for (const int64_t rows : {2, 5, 7, 19}) {
                EXPECT_EQ(firstRow(rows), firstRow(1)) << ToString(given.desc) << " with " << rows << " rows";
            }
        }
    }
}

TEST(Linear, ChoosesByTheRowsAndTheFormat)
{
    const HostTensor weight = Values(kBF16, {16, 64}, {1});
    const auto chosen = [](int64_t rows, const HostTensor &given) {
        return RunOnce({Linear{}, {Values(kBF16, {rows, 64}, {1}), given}}).kernel;
    };
    const bool isCpu = TestedTarget()->IsCpu();
    EXPECT_EQ(chosen(1, weight), "LinearBF16DotsKernel");
    EXPECT_EQ(chosen(1, Pack(kNative, weight)), isCpu ? "LinearBF16FewRowsKernel" : "LinearBF16DotsKernel");
    EXPECT_EQ(chosen(4, Pack(kNative, weight)), isCpu ? "LinearBF16FewRowsKernel" : "LinearBF16Mma16x128S4Kernel");
    if (isCpu) { // on a GPU it depends on whether cuBLASLt is there
        EXPECT_EQ(chosen(17, weight), "LinearBF16Kernel");
    }
    EXPECT_EQ(chosen(1, Pack(kInt4, weight)), "LinearInt4FewRowsKernel");
    EXPECT_EQ(chosen(9, Pack(kInt8, weight)), isCpu ? "LinearInt8Kernel" : "LinearQuantisedMma16x128Kernel");
}

// Without split-K, a GPU's block goes round its stages and closes a run. Each tile and depth of stages gets its turn.
TEST(Linear, GivesTheSameBitsFromEveryKernelThatKeepsThemInABatch)
{
    const HostTensor weight = Pack(kNative, Uniform(Desc(kF16, {40, 1400}), 0, 1));
    const Call call = {Linear{kF32}, {Uniform(Desc(kF16, {3, 1400}), 0, 1), weight}};
    LaunchParam launch = call.ToLaunch();
    launch.SetRequired(Promise::BATCH_INVARIANT);
    const GuardedResult first = RunGuarded(call.GetOperation(), launch);
    ASSERT_TRUE(CheckAgainstGolden(ContextOfRun(call.GetOperation(), launch, first)).Ok());
    const std::string_view family = (*call.GetOperation().FindKernel(first.kernel))->family->name;
    for (const KernelRow &row : call.GetOperation().GetSpec().kernels) {
        launch.SetPin(row.name);
        if (const GuardedResult run = RunGuarded(call.GetOperation(), launch);
            run.status.Ok() && row.family->name == family) {
            EXPECT_EQ(ValuesOf(run.outputs.at(0)), ValuesOf(first.outputs.at(0))) << row.name;
        }
    }
}

TEST(Linear, RefusesAWeightOfAnotherLayoutOrVersion)
{
    const HostTensor x = Values(kF16, {2, 3}, {1});
    HostTensor weight = Pack(kNative, x);
    weight.desc.layout = TestedTarget()->IsCpu() ? WeightLayout::ROWS_V1 : WeightLayout::PANELS_V1;
    EXPECT_TRUE(IsRefused({Linear{}, {x, weight}}, INVALID_ARGUMENT, "pack the weight there"));
    weight.desc.layout = static_cast<WeightLayout>(3); // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
    EXPECT_TRUE(IsRefused({Linear{}, {x, weight}}, INVALID_ARGUMENT, "of another version of mki"));
}

TEST(Linear, RefusesBadShapesAndDtypes)
{
    const HostTensor x = Values(kF16, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({Linear{}, {x, View(x, {3, 2})}}, INVALID_ARGUMENT, "[2, 3] and weight has [3, 2]"));
    EXPECT_TRUE(IsRefused({Linear{}, {View(x, {}), x}}, INVALID_ARGUMENT, "[..., K] and [N, K]"));
    EXPECT_TRUE(IsRefused({Linear{}, {x, x, View(x, {3})}}, INVALID_ARGUMENT, "bias has dims [3], needs [2]"));
    EXPECT_TRUE(IsRefused({Linear{}, {x, Values(kBF16, {2, 3}, {1})}}, INVALID_ARGUMENT, "(x) is float16"));
    EXPECT_TRUE(IsRefused({Linear{kI32}, {x, x}}, INVALID_ARGUMENT, "outDtype is int32"));
    EXPECT_TRUE(IsRefused({Linear{}, {Pack(kInt8, x), x}}, INVALID_ARGUMENT, "needs a tensor that is not packed"));
    const HostTensor wide = Values(kF64, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({Linear{}, {wide, wide}}, UNSUPPORTED, "float64"));
}

TEST(PackWeight, TakesTheStatedBitsForAWeight)
{
    const HostTensor weight = Values(kBF16, {32, 128}, {1});
    const auto bits = [&](const PackWeight &param) {
        return static_cast<double>(Pack(param, weight).dataSize) * 8 / 4096;
    };
    EXPECT_EQ(bits(kNative), 16);
    EXPECT_EQ(bits(kInt8), 8.5);
    EXPECT_EQ(bits(kInt4), 4.5);
    EXPECT_EQ(bits({PackWeight::PACK_INT4, 64}), 4.25);
}

TEST(PackWeight, KeepsItsBoundAtEveryMagnitude)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        for (const PackWeight &param : {kNative, kInt8, kInt4}) {
            EXPECT_TRUE(Passes({param, {RandomBits(Desc(dtype, {37, 70}))}}));
            const HostTensor special = SpecialValues(dtype);
            EXPECT_TRUE(Passes({param, {View(special, {special.Numel(), 2}, {1, 0})}}));
        }
    }
}

// Recordings depend on this.
TEST(PackWeight, GivesTheSameNumbersWhenTheyArePackedAgain)
{
    for (const PackWeight &param : {kInt8, kInt4}) {
        const Result<HostTensor> once = Unpacked(Pack(param, Uniform(Desc(kF32, {100, 200}), -3, 3)));
        ASSERT_TRUE(once.Ok());
        EXPECT_TRUE(CompareTensors(Pack(param, *once), *once).Ok());
    }
}

TEST(PackWeight, RefusesBadWeightsAndGroups)
{
    const HostTensor weight = Values(kF32, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({kNative, {View(weight, {6})}}, INVALID_ARGUMENT, "dims [6], needs [N, K]"));
    EXPECT_TRUE(IsRefused({kNative, {Values(kI8, {2, 3}, {1})}}, INVALID_ARGUMENT, "(weight) is int8"));
    EXPECT_TRUE(IsRefused({kInt8, {Pack(kNative, weight)}}, INVALID_ARGUMENT, "not packed"));
    for (const int32_t groupSize : {0, -32, 48}) {
        EXPECT_TRUE(
            IsRefused({PackWeight{PackWeight::PACK_INT4, groupSize}, {weight}}, INVALID_ARGUMENT, "multiple of 32"));
    }
}

} // namespace
} // namespace Mki::Test::LinearTests
