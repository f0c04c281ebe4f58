#include <algorithm>
#include <cstring>
#include <span>

#include "asdops/params/paged_attention.h"
#include "asdops/registry.h"
#include "test_utils/profile.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::PagedAttentionTests {
namespace {

using AsdOps::OpParam::PagedAttention;
using enum ErrorCode;

constexpr size_t kTable = 3;
constexpr size_t kStarts = 4;
constexpr size_t kLengths = 5;
constexpr size_t kSinks = 6;
constexpr size_t kRanges = 7;

/// The tokens of a sequence from `first` up to `end`.
struct Chunk {
    int64_t first = 0;
    int64_t end = 0;
};

struct Capacity {
    int64_t pageSize = 16;
    int64_t spare = 0; // tokens, sequences and entries of the page table
};

// One text, of which any chunks can be made into a step. Each chunk is a sequence with pages of its own, and all that
// its queries do not see is NaN or −1.
class Text {
public:
    Text(const PagedAttention &param, const TensorDesc &q, TensorDType cacheDtype, int64_t keyHeads)
        : param_(param), q_(Uniform(q, -2, 2)), k_(Uniform(Desc(cacheDtype, {q.dims[0], keyHeads, q.dims[2]}), -2, 2)),
          v_(Uniform(k_.desc, -2, 2))
    {
    }

    Call Step(const std::vector<Chunk> &chunks, Capacity capacity = {}) const
    {
        const auto [pageSize, spare] = capacity;
        std::vector<int64_t> starts = {0};
        std::vector<int64_t> lengths;
        for (const Chunk &chunk : chunks) {
            starts.push_back(starts.back() + chunk.end - chunk.first);
            lengths.push_back(chunk.end);
        }
        const int64_t sequences = std::ssize(chunks) + spare;
        const int64_t entries = (std::ranges::max(lengths) + pageSize - 1) / pageSize;
        starts.resize(sequences + 1, starts.back());
        lengths.resize(sequences, -1);
        int64_t page = std::ssize(chunks) * entries;
        const Dims cache = {page, pageSize, k_.desc.dims[1], k_.desc.dims[2]};
        Call call = {param_,
                     {Values(q_.desc.dtype, {starts.back() + spare, q_.desc.dims[1], q_.desc.dims[2]}, {kNaN}),
                      Values(k_.desc.dtype, cache, {kNaN}), Values(k_.desc.dtype, cache, {kNaN}),
                      Values(kI32, {sequences, entries + spare}, {-1}), Int64s({sequences + 1}, starts),
                      Int64s({sequences}, lengths)}};
        for (int64_t b = 0; const Chunk &chunk : chunks) {
            for (int64_t token = chunk.first; token < chunk.end; ++token) {
                CopyToken(q_, token, call.inputs[0], starts[b] + token - chunk.first);
            }
            const int64_t firstKey = param_.window == 0 ? 0 : std::max<int64_t>(chunk.first + 1 - param_.window, 0);
            for (int64_t key = firstKey; key < chunk.end; ++key) {
                if (key == firstKey || key % pageSize == 0) {
                    Set(call.inputs[kTable], b * (entries + spare) + key / pageSize, static_cast<double>(--page));
                }
                CopyToken(k_, key, call.inputs[1], page * pageSize + key % pageSize);
                CopyToken(v_, key, call.inputs[2], page * pageSize + key % pageSize);
            }
            ++b;
        }
        return call;
    }

    /// The bytes of some tokens of a step's result, with the batch-invariant kernel.
    std::vector<uint8_t> Bits(Call step, int32_t workers, Chunk tokens) const
    {
        step.target.workers = workers;
        LaunchParam launch = step.ToLaunch();
        launch.SetRequired(Promise::BATCH_INVARIANT);
        const GuardedResult run = RunGuarded(step.GetOperation(), launch);
        EXPECT_EQ(run.status.Message(), "");
        const std::span<const uint8_t> bytes = StorageOf<uint8_t>(run.outputs.at(0));
        return {bytes.begin() + tokens.first * TokenBytes(q_), bytes.begin() + tokens.end * TokenBytes(q_)};
    }

private:
    static int64_t TokenBytes(const Tensor &tokens)
    {
        return static_cast<int64_t>(tokens.desc.ByteSize()) / tokens.desc.dims[0];
    }

    static void CopyToken(const Tensor &from, int64_t token, const Tensor &to, int64_t place)
    {
        const int64_t bytes = TokenBytes(from);
        std::memcpy(&StorageOf<uint8_t>(to)[place * bytes], &StorageOf<uint8_t>(from)[token * bytes], bytes);
    }

    PagedAttention param_;
    HostTensor q_;
    HostTensor k_;
    HostTensor v_;
};

// Three sequences with one token each and equal scores, so that each gives the mean of the values that it sees.
Call Means(const PagedAttention &param = {})
{
    return {param,
            {Values(kF32, {3, 1, 1}, {1}), Values(kF16, {3, 2, 1, 1}, {0}),
             Values(kF16, {3, 2, 1, 1}, {1, 3, 10, 30, 100, 300}), Int64s({3, 2}, {2, 0, 1, -1, 0, 9}),
             Values(kI32, {4}, {0, 1, 2, 3}), Values(kI32, {3}, {4, 2, 1})}};
}

Call Sample()
{
    const auto random = [](const Dims &dims) { return Uniform(Desc(kF32, dims), -2, 2); };
    return {PagedAttention{},
            {random({3, 2, 4}), random({3, 2, 1, 4}), random({3, 2, 1, 4}), Int64s({2, 2}, {2, 0, 1, 2}),
             Int64s({3}, {0, 1, 3}), Int64s({2}, {4, 3}), random({2}), Int64s({3, 2}, {1, 4, 0, 0, 0, 2})}};
}
MKI_TEST_COMMON_RULES(PagedAttention, Sample);

TEST(PagedAttention, FollowsThePageTableAndTheWindow)
{
    EXPECT_TRUE(Gives(Means(), {101, 20, 1}));
    EXPECT_TRUE(Gives(Means({.window = 2}), {2, 20, 1}));
    EXPECT_TRUE(Gives(Means({.window = kMaxInt64}), {101, 20, 1}));
    const HostTensor oneChunk = Int64s({4}, {0, 3, 3, 3});
    EXPECT_TRUE(Gives(Means({.window = 2}).With(kStarts, oneChunk), {200, 150.5, 2}));
    EXPECT_TRUE(Gives(Means({.causal = false}).With(kStarts, oneChunk), {101, 101, 101}));
    EXPECT_TRUE(Gives(Means({.causal = false}).With(kLengths, Int64s({3}, {0, 2, 0})), {0, 20, 0}));
}

TEST(PagedAttention, TakesKeyRangesInPlaceOfTheCausalRule)
{
    const Call chunk = Means().With(kStarts, Int64s({4}, {0, 3, 3, 3}));
    EXPECT_TRUE(Gives(chunk.With(kRanges, Int64s({3, 2}, {2, 4, -1, 4, 0, 1})), {2, 0, 100}));
    EXPECT_TRUE(
        FindsBadData(chunk.With(kRanges, Int64s({3, 2}, {0, 4, 0, 5, 1, 2})), OUT_OF_RANGE, "keyRanges[1] is [0, 5]"));
    EXPECT_TRUE(
        FindsBadData(chunk.With(kRanges, Int64s({3, 2}, {3, 2, 0, 4, 1, 2})), OUT_OF_RANGE, "keyRanges[0] is [3, 2]"));
    EXPECT_TRUE(IsRefused(Means({.window = 2}).With(kRanges, Int64s({3, 2}, {0})), INVALID_ARGUMENT, "window"));
}

TEST(PagedAttention, CountsASinkOnceInASplitContext)
{
    const Text text({.returnLse = true}, Desc(kF16, {1100, 2, 8}), kF16, 1);
    EXPECT_TRUE(Passes(text.Step({{1099, 1100}, {0, 20}}).With(kSinks, Values(kF32, {2}, {9, -kInfinity}))));
}

TEST(PagedAttention, TakesLatentAttentionWithValuesInsideTheKeys)
{
    Call step = Text({}, Desc(kBF16, {40, 16, 576}), kBF16, 1).Step({{39, 40}, {0, 2}});
    Dims values = step.inputs[1].desc.dims;
    values.back() = 512;
    step.inputs[2] = View(step.inputs[1], values, step.inputs[1].desc.Strides());
    EXPECT_TRUE(Passes(step));
}

TEST(PagedAttention, GivesZerosForPadding)
{
    EXPECT_TRUE(Gives(Means().With(kStarts, Int64s({4}, {0, 0, 1, 1})), {20, 0, 0}));
    EXPECT_TRUE(Gives(Means().With(kStarts, Int64s({4}, {0})), {0, 0, 0}));
}

TEST(PagedAttention, NeverUsesWhatNoQuerySees)
{
    for (const TensorDType dtype : Each(kFloatDtypes)) {
        const Text text({.window = 21}, Desc(dtype, {90, 2, 16}), dtype, 1);
        const Call step = text.Step({{69, 70}, {5, 5}, {72, 90}}, {.pageSize = 8, .spare = 1});
        EXPECT_TRUE(std::ranges::all_of(OutputOf(step.Scattered()), [](double mean) { return std::abs(mean) <= 2; }));
    }
}

TEST(PagedAttention, TakesMoreSequencesThanAWarpHasLanes)
{
    std::vector<Chunk> chunks(34, {2, 2});
    chunks[0] = chunks[31] = chunks[33] = {2, 3};
    EXPECT_TRUE(Passes(Text({}, Desc(kF32, {3, 1, 4}), kF32, 1).Step(chunks, {.pageSize = 2})));
}

// Tokens 505 to 519 straddle the first place where a context is split.
void ExpectTheSameBitsInAnyStep(const Text &text, bool isThorough)
{
    const std::vector<uint8_t> expected = text.Bits(text.Step({{505, 520}}), 1, {0, 15});
    const auto partOfExpected = [&](int64_t first, int64_t end) {
        const int64_t bytes = std::ssize(expected) / 15;
        return std::vector<uint8_t>(expected.begin() + (first - 505) * bytes, expected.begin() + (end - 505) * bytes);
    };
    EXPECT_EQ(text.Bits(text.Step({{519, 520}}), 1, {0, 1}), partOfExpected(519, 520));
    const Call batch = text.Step({{3, 4}, {510, 514}, {514, 515}}, {.pageSize = 7, .spare = 2});
    EXPECT_EQ(text.Bits(batch, 3, {1, 6}), partOfExpected(510, 515));
    if (!isThorough) {
        return;
    }
    EXPECT_TRUE(Passes(batch));
    EXPECT_EQ(text.Bits(text.Step({{0, 520}}), 2, {505, 520}), expected);
    for (const int64_t size : {1, 2, 5, 64}) {
        const Call step = text.Step({{1099, 1100}, {520 - size, 520}}, {.pageSize = 128, .spare = size});
        EXPECT_EQ(text.Bits(step, 3, {size, size + 1}), partOfExpected(519, 520)) << size;
    }
    EXPECT_EQ(text.Bits(text.Step({{1099, 1100}}), 3, {0, 1}), text.Bits(text.Step({{900, 1100}}), 1, {199, 200}));
}

TEST(PagedAttention, GivesAQueryTheSameBitsInAnyStep)
{
    const bool isCpu = TestedTarget()->IsCpu(); // an emulated GPU is slow
    const int64_t size = isCpu ? 64 : 8;
    ExpectTheSameBitsInAnyStep(Text({}, Desc(kF32, {1100, isCpu ? 9 : 3, size}), kBF16, isCpu ? 3 : 1), isCpu);
    ExpectTheSameBitsInAnyStep(Text({.window = 150, .softcap = 3}, Desc(kF16, {1100, 2, size + 5}), kF16, 1), isCpu);
}

TEST(PagedAttention, SplitsALongContextWithoutChangingABit)
{
    const Text text({}, Desc(kBF16, {1100, 4, TestedTarget()->IsCpu() ? 64 : 4}), kBF16,
                    TestedTarget()->IsCpu() ? 2 : 1);
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(text.Step({{1099, 1100}, {0, 5}})));
}

TEST(PagedAttention, ReportsBadDataAndComputesTheOtherSequences)
{
    const auto finds = [](size_t input, const std::vector<int64_t> &values, std::string_view text) {
        return FindsBadData(Means().With(input, Int64s(Means().inputs[input].desc.dims, values)), OUT_OF_RANGE, text);
    };
    for (const int64_t bad : {int64_t{-1}, int64_t{5}, int64_t{1} << 32, kMaxInt64, kLeastInt64}) {
        EXPECT_TRUE(finds(kTable, {2, bad, 1, 1, 0, 0}, StrCat("pageTable[0, 1] is ", bad, ", outside 0..2")));
        EXPECT_TRUE(finds(kLengths, {4, bad, 1}, StrCat("kvLengths[1] is ", bad, ", outside 1..4")));
        EXPECT_TRUE(finds(kStarts, {0, 1, 2, bad}, StrCat("queryStarts[3] is ", bad, ", outside 2..3")));
        EXPECT_TRUE(finds(kStarts, {bad, 1, 2, 3}, "queryStarts["));
    }
    EXPECT_TRUE(finds(kLengths, {4, 0, 1}, "kvLengths[1] is 0"));
    EXPECT_TRUE(finds(kStarts, {0, 2, 1, 3}, "queryStarts[2] is 1"));

    // The same in a context that is split, and in a chunk for tensor cores.
    const Call step = Text({}, Desc(kF16, {600, 1, 4}), kF16, 1).Step({{599, 600}, {0, 20}, {0, 1}}, {.pageSize = 600});
    EXPECT_TRUE(FindsBadData(step.With(kTable, Int64s({3, 1}, {3, 3, 0})), OUT_OF_RANGE, "is 3, outside 0..2"));
}

TEST(PagedAttention, RefusesBadParametersAndShapes)
{
    EXPECT_TRUE(IsRefused(Means({.window = -1}), INVALID_ARGUMENT, "window is -1"));
    EXPECT_TRUE(IsRefused(Means().With(0, Values(kF32, {3, 1}, {1})), INVALID_ARGUMENT, "[T, H, D]"));
    EXPECT_TRUE(
        IsRefused(Means().With(2, Values(kF16, {2, 3, 1, 1}, {1})), INVALID_ARGUMENT, "vCache has [2, 3, 1, 1]"));
    EXPECT_TRUE(IsRefused(Means().With(kTable, Int64s({3}, {0})), INVALID_ARGUMENT, "[B, n]"));
    EXPECT_TRUE(IsRefused(Means().With(kStarts, Int64s({3}, {0})), INVALID_ARGUMENT, "[B + 1]"));
    EXPECT_TRUE(IsRefused(Means().With(kLengths, Int64s({4}, {0})), INVALID_ARGUMENT, "[4] and [4]"));
    EXPECT_TRUE(IsRefused(Means().With(kLengths, Values(kF32, {3}, {1})), INVALID_ARGUMENT, "(kvLengths) is float32"));
}

TEST(PagedAttention, PlansTensorCoresForSixteenBitsAndBoundsItsScratch)
{
    const auto explain = [](TensorDType dtype, int64_t tokens, Promises required) {
        const Call call = {PagedAttention{}, {}, {}, *Target::Named("h100")};
        LaunchParam launch = call.ToLaunch();
        const TensorDesc cache = Desc(kBF16, {100'000, 16, 8, 128});
        for (const TensorDesc &desc : {Desc(dtype, {tokens, 32, 128}), cache, cache, Desc(kI32, {256, 65'536}),
                                       Desc(kI32, {257}), Desc(kI32, {256})}) {
            launch.AddInTensor({desc});
        }
        launch.SetRequired(required);
        const Explanation explanation = call.GetOperation().Explain(launch);
        EXPECT_LT(explanation.scratchBytes, size_t{65} << 20);
        return explanation.chosen != nullptr ? explanation.chosen->name : explanation.status.ToString();
    };
    if (Means().GetOperation().GetSpec().kernels[0].cuda == nullptr) {
        GTEST_SKIP() << "This build has no CUDA";
    }
    EXPECT_EQ(explain(kBF16, 512, {}), "PagedAttentionBF16TensorCoresKernel");
    EXPECT_EQ(explain(kBF16, 512, Promise::BATCH_INVARIANT), "PagedAttentionBF16Kernel");
    EXPECT_EQ(explain(kBF16, 1, {}), "PagedAttentionBF16TensorCoresKernel");
    EXPECT_EQ(explain(kF32, 512, {}), "PagedAttentionF32Kernel");
}

TEST(PagedAttention, CountsOnlyWhatIsInUseForTheBenchmarksLimit)
{
    const Call call = Means();
    LaunchParam launch = call.ToLaunch();
    const Operation &operation = *AutoGen::GetOpByName("PagedAttention");
    ASSERT_TRUE(operation.InferShape(launch).Ok());
    const Result<Cost> demand = CountCost(GoldenContext::Of(operation, launch));
    ASSERT_TRUE(demand.Ok());
    EXPECT_EQ(demand->multiplyAdds, (4 + 2 + 1) * 2);
    EXPECT_EQ(demand->bytesRead, 3 * 4 + 6 * 2 * 2); // the last sequence shares its key with the first
}

} // namespace
} // namespace Mki::Test::PagedAttentionTests
