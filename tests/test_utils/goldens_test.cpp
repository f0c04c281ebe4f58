// The goldens against results worked out from the contracts, with no kernel involved.
#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "asdops/params/params.h"
#include "test_utils/profile.h"
#include "test_utils/reference.h"

namespace Mki::Test {
namespace {

using namespace AsdOps::OpParam;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

template <class T> HostTensor Of(const std::vector<T> &values, const Dims &dims = {-1})
{
    HostTensor tensor =
        *HostTensor::Allocate({DtypeOf<T>(), TENSOR_FORMAT_ND, dims == Dims{-1} ? Dims{std::ssize(values)} : dims});
    std::ranges::copy(values, StorageOf<T>(tensor).begin());
    return tensor;
}

GoldenContext ContextOf(const Any &param, const SVector<Tensor> &inputs, const Tensor &output)
{
    return {{StrCat(param.Type()->name, "Operation"), param}, inputs, {output}};
}

// The golden must accept `output`, and refuse it once its last element is changed.
void ExpectGolden(const Any &param, const SVector<Tensor> &inputs, const Tensor &output, ErrorCode error = {})
{
    GoldenContext context = ContextOf(param, inputs, output);
    context.dataError = error;
    EXPECT_EQ(CheckAgainstGolden(context).Message(), "");
    if (error != ErrorCode::OK) {
        EXPECT_EQ(CheckAgainstGolden(ContextOf(param, inputs, output)).Code(), ErrorCode::CHECK_FAILED);
    }
    StorageOf<uint8_t>(output).back() ^= 1;
    EXPECT_EQ(CheckAgainstGolden(context).Code(), ErrorCode::CHECK_FAILED);
    StorageOf<uint8_t>(output).back() ^= 1;
}

// So must the baseline, from an output that holds something else.
void ExpectGoldenAndBaseline(const Any &param, const SVector<Tensor> &inputs, const Tensor &output)
{
    ExpectGolden(param, inputs, output);
    const Result<Baseline> baseline = MakeBaseline(ContextOf(param, inputs, output), 1);
    ASSERT_EQ(baseline.GetStatus().Message(), "");
    std::ranges::fill(StorageOf<uint8_t>(output), 0x55);
    EXPECT_TRUE((*baseline)().Ok());
    EXPECT_EQ(CheckAgainstGolden(ContextOf(param, inputs, output)).Message(), "");
}

Elewise CastTo(TensorDType dtype) { return {Elewise::ELEWISE_CAST, dtype}; }

TEST(ElewiseGolden, Broadcasts)
{
    ExpectGoldenAndBaseline(Elewise{Elewise::ELEWISE_SUB}, {Of<float>({10, 20}, {2, 1}), Of<float>({1, 2})},
                            Of<float>({9, 8, 19, 18}, {2, 2}));
    ExpectGoldenAndBaseline(Elewise{Elewise::ELEWISE_LESS}, {Of<int64_t>({kMax - 1, kMax}), Of<int64_t>({kMax})},
                            Of<bool>({true, false}));
}

TEST(ElewiseGolden, RoundsOnceWhereTwiceWouldLandOnATie)
{
    ExpectGolden(CastTo(TENSOR_DTYPE_FLOAT16), {Of<double>({2049 + 1e-9, 2049, 65519.999999, 0x1.000000001p-25})},
                 Of<fp16_t>({fp16_t(2050), fp16_t(2048), fp16_t(65504), fp16_t(0x1p-24)}));
    const HostTensor justPastTies = Of<int64_t>({0x4040000000000001, 0x4000004000000001});
    ExpectGolden(CastTo(TENSOR_DTYPE_BF16), {justPastTies}, Of<bf16_t>({bf16_t(0x1.02p62), bf16_t(0x1p62)}));
    ExpectGolden(CastTo(TENSOR_DTYPE_FLOAT), {justPastTies}, Of<float>({0x1.01p62, 0x1.000002p62}));
}

TEST(ElewiseGolden, CastsToIntegersByTruncatingAndSaturating)
{
    const HostTensor x = Of<double>({kNaN, -1.9, 255.9, 0x1p63, -1e300});
    ExpectGolden(CastTo(TENSOR_DTYPE_UINT8), {x}, Of<uint8_t>({0, 0, 255, 255, 0}));
    ExpectGolden(CastTo(TENSOR_DTYPE_INT64), {x}, Of<int64_t>({0, -1, 255, kMax, kLeast}));
    ExpectGoldenAndBaseline(CastTo(TENSOR_DTYPE_INT8), {Of<int32_t>({130, -257})}, Of<int8_t>({-126, -1}));
}

TEST(ElewiseGolden, DividesIntegersWhereLibTorchCannot)
{
    const Elewise divide = {Elewise::ELEWISE_DIV};
    const HostTensor a = Of<int64_t>({kLeast, -7});
    const HostTensor b = Of<int64_t>({-1, 2});
    const HostTensor y = Of<int64_t>({kLeast, -3});
    ExpectGolden(divide, {a, b}, y);
    ExpectGolden(divide, {a, Of<int64_t>({0, 2})}, y, ErrorCode::INVALID_ARGUMENT);
    EXPECT_EQ(MakeBaseline(ContextOf(divide, {a, b}, y), 1).GetStatus().Code(), ErrorCode::UNSUPPORTED);
}

TEST(FillGolden, TakesTheParameterExactlyOrTheInput)
{
    ExpectGoldenAndBaseline(Fill{kMax - 1, {2}, TENSOR_DTYPE_INT64}, {}, Of<int64_t>({kMax - 1, kMax - 1}));
    ExpectGoldenAndBaseline(Fill{0, {}}, {}, Of<float>({0}, {}));
    ExpectGoldenAndBaseline(Fill{1, {2}}, {Of<int16_t>({7})}, Of<int16_t>({7, 7}));
}

TEST(MaskedFillGolden, ReplacesWhatTheMaskNames)
{
    ExpectGoldenAndBaseline(MaskedFill{-5.9}, {Of<int32_t>({1, 2, 3, 4}, {2, 2}), Of<bool>({true, false})},
                            Of<int32_t>({-5, 2, -5, 4}, {2, 2}));
}

TEST(GatherGolden, WrapsOnlyWhenAskedAndZeroesBadSlices)
{
    const HostTensor x = Of<float>({1, 2, 3, 4, 5, 6}, {2, 3});
    const HostTensor indices = Of<int32_t>({-1, 0}, {2, 1});
    ExpectGoldenAndBaseline(Gather{-1, true}, {x, indices}, Of<float>({3, 1, 6, 4}, {2, 2, 1}));
    ExpectGolden(Gather{-1, false}, {x, indices}, Of<float>({0, 1, 0, 4}, {2, 2, 1}), ErrorCode::OUT_OF_RANGE);
}

TEST(GatherGolden, CountsEachNamedSliceOnceAsTraffic)
{
    const Result<Cost> traffic = CountCost(ContextOf(
        Gather{}, {Of(std::vector<float>(50), {10, 5}), Of<int32_t>({7, 2, 7})}, Of(std::vector<float>(15), {3, 5})));
    ASSERT_TRUE(traffic.Ok());
    EXPECT_EQ(traffic->bytesRead, (2 * 5 + 3) * 4);
    EXPECT_EQ(traffic->bytesWritten, 15 * 4);
}

TEST(EmbeddingBackwardGolden, SumsScalesAndSkips)
{
    const HostTensor grad = Of<double>({1, kNaN, 5, 7}, {4, 1});
    ExpectGoldenAndBaseline(EmbeddingBackward{4, 1, true}, {grad, Of<int64_t>({0, 1, 0, 3})},
                            Of<double>({3, 0, 0, 7}, {4, 1}));
    ExpectGolden(EmbeddingBackward{2}, {grad, Of<int64_t>({0, 2, 0, 1})}, Of<double>({6, 7}, {2, 1}),
                 ErrorCode::OUT_OF_RANGE);
}

TEST(EmbeddingBackwardGolden, DoesNotStallIn16Bits)
{
    ExpectGolden(EmbeddingBackward{1}, {Of(std::vector(4096, bf16_t(1)), {4096, 1}), Of(std::vector<int32_t>(4096))},
                 Of<bf16_t>({bf16_t(4096)}, {1, 1}));
}

// With the key and counter all zero, the published first words of Philox4x32-10 are 0x6627e8d5 and 0xe169c58d.
TEST(MultinomialGolden, FollowsPhilox)
{
    const HostTensor weights = Of(std::vector<float>(0x10000, 1));
    ExpectGolden(Multinomial{}, {weights}, Of<int64_t>({0xe169}));
    ExpectGolden(Multinomial{.randSeed = 5}, {weights, Of<int64_t>({0, 0})}, Of<int64_t>({0xe169}));
    for (const int64_t neighbour : {0xe168, 0xe16a}) {
        EXPECT_FALSE(CheckAgainstGolden(ContextOf(Multinomial{}, {weights}, Of<int64_t>({neighbour}))).Ok());
    }
}

TEST(MultinomialGolden, WantsMinusOneFromABadRowAlone)
{
    ExpectGoldenAndBaseline(Multinomial{2}, {Of<float>({0, 3, 0})}, Of<int64_t>({1, 1}));
    ExpectGolden(Multinomial{}, {Of<float>({1, -1, 0, 2}, {2, 2})}, Of<int64_t>({-1, 1}, {2, 1}),
                 ErrorCode::INVALID_ARGUMENT);
    ExpectGolden(Multinomial{2, 0, false}, {Of<float>({0, 3, 0})}, Of<int64_t>({-1, -1}), ErrorCode::INVALID_ARGUMENT);
}

TEST(Goldens, AnOperationWithoutOneIsNeverPassed)
{
    EXPECT_EQ(CheckAgainstGolden({{"UnheardOfOperation"}}).ToString(), "UNSUPPORTED: UnheardOfOperation has no golden");
}

} // namespace
} // namespace Mki::Test
