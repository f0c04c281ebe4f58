// Tensors of more than 2^31 elements on the CPU, which take 4.3 GB, and of more than 65,535 rows on a GPU.
#include <algorithm>

#include "asdops/context.h"
#include "asdops/params/params.h"
#include "test_utils/case_runner.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

using namespace AsdOps::OpParam;

// Even the last row of the matrix, and of its transpose, starts past 2^31.
constexpr int64_t kRows = 46'349;
constexpr int64_t kColumns = 46'351;
constexpr int64_t kCount = kRows * kColumns;
static_assert(kCount - kColumns > int64_t{1} << 31);

// It has no short period, so an element from another place shows.
uint8_t Pattern(int64_t index) { return static_cast<uint64_t>(index) * 0x9E3779B97F4A7C15 >> 56U; }

class Huge : public testing::Test {
protected:
    void SetUp() override
    {
        Result<Buffer> memory = Buffer::Allocate(2 * kCount);
        ASSERT_TRUE(Succeeds(memory.GetStatus()));
        memory_ = std::move(*memory);
        x_ = {reinterpret_cast<uint8_t *>(memory_.Data()), kCount};
        y_ = {x_.data() + kCount, kCount};
        halves_ = {reinterpret_cast<uint16_t *>(memory_.Data()), kCount};
    }

    void SetPattern() const
    {
        uint8_t *x = x_.data();
        for (int64_t i = 0; i < kCount; ++i) {
            x[i] = Pattern(i);
        }
    }

    // The first element of y that is not `expected(row, column)`, or −1. It then clears y for the next call.
    template <class Expected> int64_t FirstWrong(int64_t columns, const Expected &expected) const
    {
        for (int64_t row = 0; row < kCount / columns; ++row) {
            for (int64_t column = 0; column < columns; ++column) {
                if (y_[row * columns + column] != expected(row, column)) {
                    return row * columns + column;
                }
            }
        }
        std::ranges::fill(y_, 0);
        return -1;
    }

    // All the memory, for the operations that take no narrower dtype.
    Tensor Halves(const Dims &dims, const Dims &strides = {}) const
    {
        return {{TENSOR_DTYPE_FLOAT16, TENSOR_FORMAT_ND, dims, strides}, halves_.data(), halves_.size_bytes()};
    }

    template <class T> std::vector<T> Reduced(const Reduce &param, const Dims &dims, const Dims &outDims)
    {
        std::vector<T> y(outDims.empty() ? 1 : outDims[0]);
        EXPECT_TRUE(Succeeds(context_.Run("Reduce", param, {Halves(dims)}, {ViewOf(y, outDims)})));
        return y;
    }

    Buffer memory_;
    std::span<uint8_t> x_;
    std::span<uint8_t> y_;
    std::span<uint16_t> halves_;
    Context context_;
};

TEST_F(Huge, Fill)
{
    ASSERT_TRUE(Succeeds(context_.Run("Fill", Fill{7, {kCount}, TENSOR_DTYPE_UINT8}, {}, {ViewOf(y_, {kCount})})));
    EXPECT_EQ(FirstWrong(kCount, [](int64_t, int64_t) { return 7; }), -1);
}

TEST_F(Huge, Copy)
{
    SetPattern();
    ASSERT_TRUE(Succeeds(context_.Run("Copy", Copy(), {ViewOf(x_, {kCount})}, {ViewOf(y_, {kCount})})));
    EXPECT_EQ(FirstWrong(kCount, [](int64_t, int64_t i) { return Pattern(i); }), -1);
    const Tensor overlappingRows = ViewOf(x_, {kRows, kColumns}, {kColumns - 1, 1});
    ASSERT_TRUE(Succeeds(context_.Run("Copy", Copy(), {overlappingRows}, {ViewOf(y_, {kRows, kColumns})})));
    EXPECT_EQ(FirstWrong(kColumns, [](int64_t row, int64_t i) { return Pattern(row * (kColumns - 1) + i); }), -1);
}

TEST_F(Huge, Transpose)
{
    SetPattern();
    ASSERT_TRUE(Succeeds(
        context_.Run("Transpose", Transpose(), {ViewOf(x_, {kRows, kColumns})}, {ViewOf(y_, {kColumns, kRows})})));
    EXPECT_EQ(FirstWrong(kRows, [](int64_t row, int64_t i) { return Pattern(i * kColumns + row); }), -1);
}

TEST_F(Huge, Gather)
{
    SetPattern();
    std::vector<int32_t> rows(kRows); // 32 bits hold the index, but not its offset
    std::ranges::generate(rows, [next = kRows]() mutable { return --next; });
    ASSERT_TRUE(Succeeds(context_.Run("Gather", Gather(), {ViewOf(x_, {kRows, kColumns}), ViewOf(rows, {kRows})},
                                      {ViewOf(y_, {kRows, kColumns})})));
    EXPECT_EQ(FirstWrong(kColumns, [](int64_t row, int64_t i) { return Pattern((kRows - 1 - row) * kColumns + i); }),
              -1);

    const std::vector<int64_t> places = {kCount - 1, int64_t{1} << 31, -2};
    std::vector<uint8_t> picked(places.size());
    ASSERT_TRUE(Succeeds(context_.Run("Gather", Gather{.wrapNegative = true},
                                      {ViewOf(x_, {kCount}), ViewOf(places, {3})}, {ViewOf(picked, {3})})));
    EXPECT_EQ(picked, (std::vector{Pattern(kCount - 1), Pattern(int64_t{1} << 31), Pattern(kCount - 2)}));
}

TEST_F(Huge, Elewise)
{
    // From 1024 to 2047 a float16 is a whole number, and adding to it adds to its bits.
    constexpr uint16_t kBitsOf1024 = 0x6400;
    for (int64_t i = 0; i < kCount; ++i) {
        halves_[i] = kBitsOf1024 + Pattern(i);
    }
    std::vector<fp16_t> addends(kColumns);
    std::ranges::generate(addends, [next = 0]() mutable { return fp16_t(static_cast<float>(next++ % 251)); });
    const Elewise add = {Elewise::ELEWISE_ADD};
    const Tensor matrix = Halves({kRows, kColumns});
    ASSERT_TRUE(Succeeds(context_.Run("Elewise", add, {matrix, ViewOf(addends, {kColumns})}, {matrix})));
    ASSERT_TRUE(
        Succeeds(context_.Run("Elewise", Elewise{Elewise::ELEWISE_NEG}, {Halves({kCount})}, {Halves({kCount})})));
    int64_t wrong = 0;
    for (int64_t i = 0; i < kCount; ++i) {
        wrong += halves_[i] != 0x8000 + kBitsOf1024 + Pattern(i) + i % kColumns % 251 ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0);
}

TEST_F(Huge, Reduce)
{
    std::ranges::fill(halves_, 0);
    const auto set = [this](int64_t index, float value) { halves_[index] = std::bit_cast<uint16_t>(fp16_t(value)); };
    set(0, 1);
    set(int64_t{1} << 31, 2);
    set(kCount - 2, 8);
    set(kCount - 1, 4);
    EXPECT_EQ(static_cast<float>(Reduced<fp16_t>({Reduce::REDUCE_SUM}, {kCount}, {})[0]), 15);
    EXPECT_EQ(Reduced<int64_t>({Reduce::REDUCE_ARGMAX, {0}}, {kCount}, {})[0], kCount - 2);

    std::vector<int64_t> columns(kRows);
    columns[(int64_t{1} << 31) / kColumns] = (int64_t{1} << 31) % kColumns;
    columns.back() = kColumns - 2;
    EXPECT_EQ(Reduced<int64_t>({Reduce::REDUCE_ARGMAX, {1}}, {kRows, kColumns}, {kRows}), columns);

    std::vector<float> sums(kColumns);
    sums[0] = 1;
    sums[(int64_t{1} << 31) % kColumns] = 2;
    sums[kColumns - 2] = 8;
    sums[kColumns - 1] = 4;
    EXPECT_TRUE(std::ranges::equal(Reduced<fp16_t>({Reduce::REDUCE_SUM, {0}}, {kRows, kColumns}, {kColumns}), sums, {},
                                   [](fp16_t sum) { return static_cast<float>(sum); }));
}

// A grid may have no more than 65,535 blocks on its second and third axes.
TEST(ManyRows, GiveOnAGpuWhatTheyGiveOnTheCpu)
{
    const Result<Target> gpu = Target::Named("cuda");
    if (!gpu.Ok()) {
        GTEST_SKIP() << gpu.GetStatus().Message();
    }
    constexpr int64_t kMany = 65'600;
    const auto floats = [](const Dims &dims) {
        return TensorSpec{.desc = {.dtype = TENSOR_DTYPE_FLOAT, .dims = dims}};
    };
    const TensorSpec rows = floats({kMany, 3});
    const TensorSpec indices = {.desc = {.dtype = TENSOR_DTYPE_INT32, .dims = {kMany}},
                                .source = RandomSource{0, kMany - 1}};
    for (const Case &described : std::initializer_list<Case>{
             {.opName = "Fill", .param = Fill{7, {kMany, 3}}},
             {.opName = "Copy", .param = Copy(), .inTensors = {rows}, .outStrides = {{4, 1}}},
             {.opName = "Elewise", .param = Elewise{Elewise::ELEWISE_ADD}, .inTensors = {rows, floats({3})}},
             {.opName = "Gather", .param = Gather(), .inTensors = {rows, indices}},
             {.opName = "Reduce", .param = Reduce{Reduce::REDUCE_MAX, {1}}, .inTensors = {rows}},
             {.opName = "Reduce", .param = Reduce{Reduce::REDUCE_MAX, {0}}, .inTensors = {rows}},
             {.opName = "Transpose", .param = Transpose(), .inTensors = {rows}},
             {.opName = "Softmax", .param = Softmax(), .inTensors = {rows}},
             {.opName = "MatMul", .param = MatMul(), .inTensors = {floats({kMany, 1, 3}), floats({kMany, 3, 2})}},
         }) {
        const Mki::Test::CaseResult result = Mki::Test::RunCase(described, *gpu, Mki::Test::CheckAgainst::CPU);
        EXPECT_EQ(result.status, Mki::Test::CaseStatus::PASS) << described.opName << ": " << result.cause.Message();
    }
}

} // namespace
} // namespace Mki
