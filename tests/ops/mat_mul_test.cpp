#include <thread>

#include "asdops/context.h"
#include "asdops/params/mat_mul.h"
#include "kernels/common/cpu/bf16_instructions.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::MatMulTests {
namespace {

using AsdOps::OpParam::MatMul;
using enum ErrorCode;

struct Sizes {
    int64_t m;
    int64_t k;
    int64_t n;
};

Call Product(const MatMul &param, TensorDType dtype, Sizes sizes, Dims batch = {})
{
    const auto matrices = [&](int64_t rows, int64_t columns, bool isTransposed) {
        Dims dims = batch;
        dims.push_back(isTransposed ? columns : rows);
        dims.push_back(isTransposed ? rows : columns);
        return Uniform(Desc(dtype, dims), -1, 1);
    };
    return {param, {matrices(sizes.m, sizes.k, param.transposeA), matrices(sizes.k, sizes.n, param.transposeB)}};
}

Call WithBias(Call call, TensorDType dtype, const Dims &dims)
{
    call.inputs.push_back(Uniform(Desc(dtype, dims), -1, 1));
    return call;
}

std::string_view FamilyOf(const Call &call, Promises required = {})
{
    LaunchParam launch = call.ToLaunch();
    launch.SetRequired(required);
    const Explanation explanation = call.GetOperation().Explain(launch);
    return explanation.chosen != nullptr ? explanation.chosen->family->name : "none";
}

Call Sample() { return WithBias(Product({}, kF32, {3, 5, 20}, {2}), kF32, {3, 20}); }
MKI_TEST_COMMON_RULES(MatMul, Sample);

TEST(MatMul, MultipliesAndAddsTheBias)
{
    const HostTensor a = Values(kF32, {2, 2}, {1, 2, 3, 4});
    const HostTensor b = Values(kF32, {2, 2}, {5, 6, 7, 8});
    EXPECT_TRUE(Gives({MatMul{}, {a, b}}, {19, 22, 43, 50}));
    EXPECT_TRUE(Gives({MatMul{.transposeA = true}, {a, b}}, {26, 30, 38, 44}));
    EXPECT_TRUE(Gives({MatMul{.transposeB = true}, {a, b, Values(kF32, {2, 1}, {100, 200})}}, {117, 123, 239, 253}));
}

TEST(MatMul, GivesTheBiasOrZerosWithNoTerms)
{
    const HostTensor a = Values(kF16, {2, 0}, {});
    const HostTensor b = Values(kF16, {0, 2}, {});
    EXPECT_TRUE(Gives({MatMul{}, {a, b}}, {0, 0, 0, 0}));
    EXPECT_TRUE(Gives({MatMul{}, {a, b, Values(kF16, {2}, {1, 2})}}, {1, 2, 1, 2}));
    EXPECT_TRUE(Passes(WithBias(Product({}, kF32, {40, 0, 70}, {2}), kF32, {70})));
}

TEST(MatMul, TakesEveryTranspositionAcrossTilesAndRuns)
{
    for (const TensorDType dtype : {kF32, kBF16}) {
        for (const Sizes sizes : {Sizes{13, 16, 15}, Sizes{7, 263, 37}, Sizes{37, 70, 1}, Sizes{13, 259, 67}}) {
            for (const MatMul param :
                 {MatMul{}, MatMul{true, false, kF16}, MatMul{false, true, kF32}, MatMul{true, true}}) {
                ASSERT_TRUE(Passes(WithBias(Product(param, dtype, sizes), dtype, {sizes.n})));
            }
        }
    }
}

TEST(MatMul, BroadcastsBatchAxes)
{
    for (const auto &[a, b] : {std::pair<Dims, Dims>{{3, 1, 5, 20}, {2, 20, 9}},
                               {{2, 3, 5, 20}, {2, 1, 20, 9}},
                               {{6, 1, 20}, {20, 9}},
                               {{5, 20}, {3, 20, 9}}}) {
        const Call call = {MatMul{}, {Uniform(Desc(kF32, a), -1, 1), Uniform(Desc(kF32, b), -1, 1)}};
        EXPECT_TRUE(Passes(call));
        EXPECT_TRUE(Passes(WithBias(call, kF32, {a.end()[-2], 9})));
        EXPECT_TRUE(Passes(call.Scattered()));
    }
}

TEST(MatMul, RoundsOnceAfterTheBias)
{
    // 257 is no bfloat16, and 120,000 no float16.
    const HostTensor one = Values(kBF16, {1}, {1});
    EXPECT_TRUE(Gives({MatMul{}, {Values(kBF16, {1, 257}, {1}), Values(kBF16, {257, 1}, {1}), one}}, {258}));
    const std::vector<HostTensor> large = {Values(kF16, {1, 2}, {6e4}), Values(kF16, {2, 1}, {1})};
    EXPECT_TRUE(Gives({MatMul{.outDtype = kF32}, large}, {12e4}));
    EXPECT_TRUE(Gives({MatMul{}, {large[0], large[1], Values(kF16, {1}, {-6e4})}}, {6e4}));
}

TEST(MatMul, KeepsALongSum)
{
    // One running float32 total would be off by 1 part in 7,000. An emulated GPU is too slow for as many terms.
    const int64_t terms = TestedTarget()->IsCpu() ? 600'000 : 5000;
    const HostTensor tenths = Values(kF32, {2, terms}, {0.1});
    const HostTensor ones = Values(kF32, {2, terms}, {1});
    EXPECT_TRUE(Passes({MatMul{.transposeB = true}, {tenths, ones}}));
    EXPECT_TRUE(Passes({MatMul{}, {tenths, View(ones, {terms, 2})}}));
}

TEST(MatMul, KeepsNaNAndInfinityInTheirOwnRowsAndColumns)
{
    for (const bool transposeB : {false, true}) {
        const Call call = Product({.transposeB = transposeB}, kF32, {3, 300, 5});
        Set(call.inputs[0], 0, kInfinity);
        Set(call.inputs[1], call.inputs[1].Numel() - 1, kNaN);
        EXPECT_TRUE(Passes(call));
    }
}

// The last vector of a row reads some terms again, or reads on into the next row.
TEST(MatMul, CountsEachTermOnceWhereVectorsOverlap)
{
    for (const bool transposeB : {false, true}) {
        for (const int64_t columns : {2, 3, 11}) {
            const Call call = Product({.transposeB = transposeB}, kF32, {1, 35, columns});
            Set(call.inputs[1], 30, kInfinity);
            EXPECT_TRUE(Passes(call));
        }
    }
}

// The first also gets a GPU's large tiles, once there are few multiprocessors to fill.
TEST(MatMul, GivesTheSameBitsWithAnyWorkers)
{
    for (Call call : {Product({}, kF32, {130, 20, 140}), Product({}, kBF16, {3, 900, 90}),
                      Product({.transposeB = true}, kF16, {3, 900, 90}), Product({}, kF32, {9, 9, 9}, {99})}) {
        call.target = TinyCacheTarget();
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
    }
}

// Large enough for oneDNN, whose slabs are cut along the batch, the rows and the columns in turn.
TEST(MatMul, TakesLargeProducts)
{
    if (!TestedTarget()->IsCpu()) {
        GTEST_SKIP() << "it is for the CPU";
    }
    for (const TensorDType dtype : {kF32, kBF16}) {
        const Call shared = {MatMul{.transposeA = true},
                             {Uniform(Desc(dtype, {32, 100}), -1, 1), Uniform(Desc(dtype, {2, 32, 170}), -1, 1)}};
        for (Call call : {Product({.transposeB = true}, dtype, {65, 44, 127}, {3}), shared,
                          WithBias(Product({.outDtype = kF32}, dtype, {260, 34, 129}), kF32, {129}),
                          WithBias(Product({}, dtype, {129, 34, 260}), dtype, {260})}) {
            call.target.workers = 3;
            EXPECT_TRUE(Passes(call));
        }
    }
    const Call odd = Product({}, kBF16, {119, 77, 120});
    Set(odd.inputs[0], 76, kInfinity); // oneDNN would give NaN
    EXPECT_TRUE(Passes(odd));
}

TEST(MatMul, KeepsAnInfinityAtTheEndOfAnOddOrEvenRow)
{
    for (const int64_t depth : {137, 138}) {
        const Call call = Product({.transposeB = true}, kBF16, {124, depth, 90});
        for (const HostTensor &factor : call.inputs) {
            Set(factor, factor.Numel() - 1, -kInfinity);
        }
        EXPECT_TRUE(Passes(call));
    }
}

TEST(MatMul, MultipliesManySmallMatricesWithVectors)
{
    for (const int64_t depth : {1, 3, 16, 18, 32}) {
        const Call call = Product({}, kF32, {3, depth, 1}, {19});
        Set(call.inputs[0], depth, kInfinity); // the row before must not see it
        EXPECT_EQ(FamilyOf(call) == "shortDots", TestedTarget()->IsCpu());
        EXPECT_TRUE(Passes(call));
        EXPECT_TRUE(Passes(Product({.transposeB = true, .outDtype = kF32}, kBF16, {1, depth, 18}, {17})));
    }
    if (TestedTarget()->IsCpu()) {
        EXPECT_TRUE(PassesAlikeWithAnyWorkers(Product({}, kF16, {7, 5, 1}, {999})));
    }
}

TEST(MatMul, KeepsATransposedAInBfloat16)
{
    const Call call = WithBias(Product({.transposeA = true}, kBF16, {13, 35, 40}), kBF16, {40});
    EXPECT_EQ(FamilyOf(call) == "panels", TestedTarget()->IsCpu() && AsdOps::HasBf16Instructions());
    EXPECT_TRUE(Passes(call));
}

TEST(MatMul, ChoosesTheFamilyByShape)
{
    EXPECT_EQ(FamilyOf(Product({}, kF32, {4, 4, 4}, {100})), "small");
    EXPECT_EQ(FamilyOf(Product({.transposeB = true}, kF16, {1, 256, 100})), "fewRows");
    EXPECT_EQ(FamilyOf(Product({}, kF16, {100, 256, 1})), "fewRows");
    const std::string general = TestedTarget()->IsCpu() ? "packed" : "tensorCores";
    EXPECT_EQ(FamilyOf(Product({}, kF16, {1, 256, 100}), Promise::BATCH_INVARIANT), general);
    EXPECT_EQ(FamilyOf(Product({}, kBF16, {128, 128, 128}), Promise::REPEATABLE),
              TestedTarget()->IsCpu() && AsdOps::HasBf16Instructions() ? "panels" : general);
}

struct ThreadPerTask : Executor {
    void ParallelFor(int64_t tasks, TaskFunction run) override
    {
        std::vector<std::jthread> threads;
        for (taskCount = 0; taskCount < tasks; ++taskCount) {
            threads.emplace_back(run, taskCount);
        }
    }
    int64_t taskCount = 0;
};

TEST(MatMul, RunsOneDnnOnTheHostsThreads)
{
    ThreadPerTask executor;
    Context context({.target = Target::Cpu(3), .executor = &executor});
    if (!context.Pin("MatMul", "MatMulF32OneDnnKernel").Ok()) {
        GTEST_SKIP() << "built without oneDNN";
    }
    const HostTensor y = Values(kF32, {64, 384}, {0});
    ASSERT_EQ(
        context.Run("MatMul", MatMul{}, {Values(kF32, {64, 50}, {2}), Values(kF32, {50, 384}, {3})}, {y}).Message(),
        "");
    EXPECT_EQ(ValuesOf(y), std::vector<double>(y.Numel(), 300));
    EXPECT_EQ(executor.taskCount, 3);
}

TEST(MatMul, RefusesBadShapesAndDtypes)
{
    const HostTensor a = Values(kF32, {2, 3}, {1});
    const HostTensor b = Values(kF32, {3, 4}, {1});
    EXPECT_TRUE(IsRefused({MatMul{}, {a, a}}, INVALID_ARGUMENT, "a [2, 3] has 3 and b [2, 3] has 2"));
    EXPECT_TRUE(IsRefused({MatMul{.transposeB = true}, {a, b}}, INVALID_ARGUMENT, "b [3, 4], transposed, has 4"));
    EXPECT_TRUE(IsRefused({MatMul{}, {View(a, {3}), b}}, INVALID_ARGUMENT, "rank 2 or more"));
    EXPECT_TRUE(IsRefused({MatMul{}, {View(a, {2, 1, 3}), View(b, {4, 3, 1})}}, INVALID_ARGUMENT, "[2] and [4]"));
    EXPECT_TRUE(IsRefused({MatMul{}, {a, b, View(a, {3})}}, INVALID_ARGUMENT, "bias has dims [3]"));
    EXPECT_TRUE(IsRefused({MatMul{}, {a, b, View(b, {3, 1, 4})}}, INVALID_ARGUMENT, "[2, 4]"));
    EXPECT_TRUE(IsRefused({MatMul{}, {a, Values(kF16, {3, 4}, {1})}}, INVALID_ARGUMENT, "(b) is float16"));
    EXPECT_TRUE(IsRefused({MatMul{}, {a, b, Values(kF16, {4}, {1})}}, INVALID_ARGUMENT, "(bias) is float16"));
    EXPECT_TRUE(IsRefused({MatMul{.outDtype = kI32}, {a, b}}, INVALID_ARGUMENT, "outDtype is int32"));
    EXPECT_TRUE(IsRefused(Product({}, kF64, {2, 2, 2}), UNSUPPORTED, "float64"));
}

} // namespace
} // namespace Mki::Test::MatMulTests
