// The reference is ggml's own CPU backend. `./dev test --full` runs llama.cpp's suites and programs on ours.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "tests/ggml/scheduled_graph.h"

namespace {
const char *posedVersion = nullptr;
const char *posedNameOfAdd = nullptr;
} // namespace

// NOLINTBEGIN(readability-identifier-naming): these take the place of ggml's
const char *ggml_version()
{
    return posedVersion != nullptr ? posedVersion
                                   : reinterpret_cast<decltype(&ggml_version)>(dlsym(RTLD_NEXT, "ggml_version"))();
}

const char *ggml_op_name(ggml_op op)
{
    return posedNameOfAdd != nullptr && op == GGML_OP_ADD
               ? posedNameOfAdd
               : reinterpret_cast<decltype(&ggml_op_name)>(dlsym(RTLD_NEXT, "ggml_op_name"))(op);
}
// NOLINTEND(readability-identifier-naming)

namespace Mki::Test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array kPackedTypes = {GGML_TYPE_F32,  GGML_TYPE_F16,   GGML_TYPE_BF16,   GGML_TYPE_Q8_0,  GGML_TYPE_Q4_0,
                                     GGML_TYPE_Q4_1, GGML_TYPE_Q5_0,  GGML_TYPE_Q5_1,   GGML_TYPE_Q4_K,  GGML_TYPE_Q5_K,
                                     GGML_TYPE_Q6_K, GGML_TYPE_MXFP4, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS};
constexpr double kRoundingOfFloats = 1e-5;
constexpr double kRoundingOfHalves = 2e-3; // ggml rounds x, q and the sums of attention to float16
constexpr double kRoundingOfBytes = 2e-2;  // either side rounds x to 8 bits, in groups of its own

double RelativeDistance(const std::vector<float> &actual, const std::vector<float> &expected)
{
    const auto squaredDifference = [](double a, double b) { return (a - b) * (a - b); };
    return std::sqrt(
        std::inner_product(actual.begin(), actual.end(), expected.begin(), 0.0, std::plus(), squaredDifference) /
        std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

// Gives the operations that our backend left.
std::vector<std::string> ExpectTheSameResult(double tolerance, const ScheduledGraph::Build &build)
{
    ScheduledGraph ours(true, build);
    ScheduledGraph theirs(false, build);
    EXPECT_EQ(ours.Run(), GGML_STATUS_SUCCESS);
    EXPECT_EQ(theirs.Run(), GGML_STATUS_SUCCESS);
    EXPECT_LT(RelativeDistance(ours.Result(), theirs.Result()), tolerance);
    return ours.Left();
}

template <class Work> std::string StandardErrorOf(const Work &work)
{
    testing::internal::CaptureStderr();
    work();
    return testing::internal::GetCapturedStderr();
}

TEST(GgmlBackend, MultipliesByEveryTypeThatItPacks)
{
    for (const ggml_type type : kPackedTypes) {
        SCOPED_TRACE(ggml_type_name(type));
        const auto build = [type](ScheduledGraph &g) {
            ggml_tensor *x = g.Random(GGML_TYPE_F32, {256, 1, 3});
            x = ggml_mul_mat(g.Nodes(), g.Matrix(type, {256, 256}), x);
            ggml_tensor *experts = g.Indices({2, 0, 1, 2, 0, 1}, {2, 3});
            x = ggml_mul_mat_id(g.Nodes(), g.Matrix(type, {256, 256, 3}), x, experts);
            return ggml_mul_mat_id(g.Nodes(), g.Matrix(type, {256, 21, 3}), x, experts);
        };
        EXPECT_THAT(ExpectTheSameResult(type == GGML_TYPE_F32 ? kRoundingOfFloats : kRoundingOfBytes, build),
                    IsEmpty());
    }
}

TEST(GgmlBackend, GivesBackTheBytesOfAWeightWholeAndInPart)
{
    for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q4_K, GGML_TYPE_Q2_K}) {
        std::vector<std::vector<uint8_t>> contents;
        for (const bool isPacked : {false, true}) {
            const ScheduledGraph graph(isPacked, [&](ScheduledGraph &g) {
                ggml_tensor *weight = g.Matrix(type, {256, 19, 2});
                const std::vector<uint8_t> patch(5, 17);
                ggml_backend_tensor_set(weight, patch.data(), 301, patch.size());
                std::vector<uint8_t> &bytes = contents.emplace_back(ggml_nbytes(weight) - 7);
                ggml_backend_tensor_get(weight, bytes.data(), 7, bytes.size());
                return ggml_neg(g.Nodes(), g.Random(GGML_TYPE_F32, {1}));
            });
        }
        EXPECT_EQ(contents[1], contents[0]) << ggml_type_name(type);
    }
}

// A layer of Llama as llama.cpp builds it: three tokens go to a cache of 40 rows, in two key heads of 16.
ggml_tensor *DenseLayer(ScheduledGraph &g, ggml_tensor *positions)
{
    ggml_context *c = g.Nodes();
    const auto linear = [&](ggml_tensor *x, int64_t outputs) {
        return ggml_mul_mat(c, g.Matrix(GGML_TYPE_F32, {x->ne[0], outputs}), x);
    };
    const auto norm = [&](ggml_tensor *x) {
        return ggml_mul(c, ggml_rms_norm(c, x, 1e-5F), g.Random(GGML_TYPE_F32, {64}));
    };
    const auto rope = [&](ggml_tensor *x) {
        return ggml_rope(c, ggml_reshape_3d(c, x, 16, x->ne[0] / 16, 3), positions, 16, GGML_ROPE_TYPE_NORMAL);
    };
    const auto cached = [&](ggml_tensor *x) {
        ggml_tensor *cache = g.Random(GGML_TYPE_F16, {32, 40});
        g.Also(ggml_set_rows(c, cache, ggml_reshape_2d(c, x, 32, 3), positions));
        return ggml_permute(c, ggml_reshape_3d(c, cache, 16, 2, 40), 0, 2, 1, 3);
    };
    ggml_tensor *x = g.Random(GGML_TYPE_F32, {64, 3});
    ggml_tensor *normalised = norm(x);
    ggml_tensor *q = ggml_permute(c, rope(linear(normalised, 64)), 0, 2, 1, 3);
    ggml_tensor *k = cached(rope(linear(normalised, 32)));
    ggml_tensor *v = cached(linear(normalised, 32));
    ggml_tensor *means = ggml_flash_attn_ext(c, q, k, v, g.Random(GGML_TYPE_F16, {40, 3}), 0.25F, 0, 5);
    ggml_flash_attn_ext_add_sinks(means, g.Random(GGML_TYPE_F32, {4}));
    x = ggml_add(c, x, ggml_scale(c, linear(ggml_reshape_2d(c, means, 64, 3), 64), 4));
    x = ggml_get_rows(c, x, g.Indices({2, 0}, {2}));
    normalised = norm(x);
    ggml_tensor *gate = linear(normalised, 48);
    return ggml_add(c, x, linear(ggml_swiglu_split(c, gate, linear(normalised, 48)), 64));
}

TEST(GgmlBackend, TakesADenseLayerWholeAndReplaysItOnNewInputs)
{
    std::vector<std::vector<float>> results;
    for (const bool hasOurBackend : {true, false}) {
        ggml_tensor *positions = nullptr;
        ScheduledGraph graph(hasOurBackend, [&](ScheduledGraph &g) {
            positions = g.Indices({0, 1, 2}, {3});
            return DenseLayer(g, positions);
        });
        EXPECT_EQ(graph.Left().empty(), hasOurBackend);
        for (const std::array<int32_t, 3> &step : {std::array{0, 1, 2}, {3, 4, 5}, {39, 20, 7}}) {
            ggml_backend_tensor_set(positions, step.data(), 0, sizeof(step));
            EXPECT_EQ(graph.Run(), GGML_STATUS_SUCCESS);
            results.push_back(graph.Result());
        }
    }
    for (size_t step = 0; step < 3; ++step) {
        EXPECT_LT(RelativeDistance(results[step], results[3 + step]), kRoundingOfHalves);
    }
    EXPECT_GT(RelativeDistance(results[1], results[2]), 10 * kRoundingOfHalves);
}

TEST(GgmlBackend, RotatesWithYarnDivisorsAndPartOfAHead)
{
    const auto build = [](ScheduledGraph &g) {
        ggml_context *c = g.Nodes();
        ggml_tensor *x = g.Random(GGML_TYPE_F32, {48, 2, 3});
        ggml_tensor *positions = g.Indices({0, 31, 9}, {3});
        ggml_tensor *divisors = ggml_scale_bias(c, g.Random(GGML_TYPE_F32, {16}), 0.1F, 2);
        x = ggml_rope_ext(c, x, positions, divisors, 32, GGML_ROPE_TYPE_NEOX, 64, 1e4F, 0.25F, 1, 1.5F, 8, 1);
        return ggml_rope_ext(c, x, positions, nullptr, 48, GGML_ROPE_TYPE_NORMAL, 0, 500, 0.5F, 0, 1, 0, 0);
    };
    EXPECT_THAT(ExpectTheSameResult(kRoundingOfFloats, build), IsEmpty());
}

TEST(GgmlBackend, TakesGatesNormsAndCopiesOfViews)
{
    const auto build = [](ScheduledGraph &g) {
        ggml_context *c = g.Nodes();
        ggml_tensor *x = ggml_swiglu_swapped(c, g.Random(GGML_TYPE_F32, {24, 5}));
        x = ggml_swiglu_oai(c, x, ggml_norm(c, x, 1e-3F), 1.7F, 0.5F);
        x = ggml_cont_2d(c, ggml_transpose(c, ggml_geglu_erf(c, x)), 10, 3);
        return ggml_div(c, ggml_tanh(c, x), ggml_softplus(c, g.Random(GGML_TYPE_F32, {1, 3})));
    };
    EXPECT_THAT(ExpectTheSameResult(kRoundingOfFloats, build), IsEmpty());
}

TEST(GgmlBackend, LeavesWhatItLacksToGgmlAndSaysWhy)
{
    const auto build = [](ScheduledGraph &g) {
        ggml_context *c = g.Nodes();
        ggml_tensor *x = ggml_mul_mat(c, g.Matrix(GGML_TYPE_Q2_K, {256, 64}), g.Random(GGML_TYPE_F32, {256, 4}));
        ggml_tensor *stacked = g.Matrix(GGML_TYPE_F32, {64, 64});
        x = ggml_mul_mat(c, ggml_view_2d(c, stacked, 64, 32, stacked->nb[1], 32 * stacked->nb[1]), x);
        x = ggml_add(c, x, g.Random(GGML_TYPE_F32, {16})); // ggml repeats it
        ggml_tensor *keys = g.Random(GGML_TYPE_F16, {32, 8});
        return ggml_flash_attn_ext(c, x, keys, keys, g.Random(GGML_TYPE_F16, {8, 4}), 0.2F, 8, 0);
    };
    const std::string report = StandardErrorOf([&] {
        EXPECT_THAT(ExpectTheSameResult(kRoundingOfFloats, build),
                    ElementsAre("MUL_MAT", "MUL_MAT", "ADD", "FLASH_ATTN_EXT"));
    });
    EXPECT_THAT(report, AllOf(HasSubstr("mki leaves MUL_MAT of q2_K"), HasSubstr("view of a packed weight"),
                              HasSubstr("broadcast"), HasSubstr("ALiBi")));
}

TEST(GgmlBackend, FailsAGraphWithOurMessageAndRunsTheNext)
{
    ggml_tensor *experts = nullptr;
    ScheduledGraph graph(true, [&](ScheduledGraph &g) {
        experts = g.Indices({3}, {1, 1});
        ggml_tensor *x = g.Random(GGML_TYPE_F32, {32});
        return ggml_set_name(ggml_mul_mat_id(g.Nodes(), g.Matrix(GGML_TYPE_Q8_0, {32, 4, 3}), x, experts), "ffn_up");
    });
    EXPECT_THAT(StandardErrorOf([&] { EXPECT_EQ(graph.Run(), GGML_STATUS_FAILED); }),
                HasSubstr("mki: ffn_up: GroupedLinearOperation: experts[0, 0] is 3, outside -1..2"));
    ggml_backend_tensor_memset(experts, 0, 0, ggml_nbytes(experts));
    EXPECT_EQ(graph.Run(), GGML_STATUS_SUCCESS);
}

TEST(GgmlBackend, FailsAGraphWhoseWeightCouldNotBeCopied)
{
    ScheduledGraph graph(true, [](ScheduledGraph &g) {
        ggml_tensor *weight = g.Matrix(GGML_TYPE_Q8_0, {32, 4});
        ggml_backend_tensor_set(weight, nullptr, 0, ggml_nbytes(weight));
        return ggml_mul_mat(g.Nodes(), weight, g.Random(GGML_TYPE_F32, {32}));
    });
    EXPECT_THAT(StandardErrorOf([&] { EXPECT_EQ(graph.Run(), GGML_STATUS_FAILED); }),
                HasSubstr("a weight could not be copied"));
}

TEST(GgmlBackend, AbortsAGraphOnRequest)
{
    ScheduledGraph graph(true, [](ScheduledGraph &g) {
        return ggml_mul_mat(g.Nodes(), g.Matrix(GGML_TYPE_Q8_0, {32, 4}), g.Random(GGML_TYPE_F32, {32}));
    });
    graph.SetAbortCallback([](void *) { return true; });
    EXPECT_EQ(graph.Run(), GGML_STATUS_ABORTED);
    graph.SetAbortCallback([](void *) { return false; });
    EXPECT_EQ(graph.Run(), GGML_STATUS_SUCCESS);
}

TEST(GgmlBackend, RefusesAHostOfAnotherVersionOrWithOtherOperations)
{
    const std::string version = ggml_version();
    const auto refusal = [] {
        return StandardErrorOf([] { EXPECT_EQ(ggml_backend_load(MKI_GGML_BACKEND), nullptr); });
    };
    posedVersion = "0.9.5";
    EXPECT_THAT(refusal(), HasSubstr("built for ggml " + version + ", and the program has ggml 0.9.5"));
    posedVersion = nullptr;
    posedNameOfAdd = "ADD1";
    EXPECT_THAT(refusal(), HasSubstr("is ADD1 instead of ADD"));
    posedNameOfAdd = nullptr;
}

} // namespace
} // namespace Mki::Test
