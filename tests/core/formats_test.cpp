// Weight formats in selection, and views of tensors and of packed experts.
#include <gmock/gmock.h>

#include <numeric>

#include "asdops/context.h"
#include "asdops/params/linear.h"
#include "asdops/params/pack_weight.h"
#include "asdops/params/rope.h"
#include "test_utils/host_tensor.h"

namespace Mki::FormatTests {
namespace {

using AsdOps::OpParam::Linear;
using AsdOps::OpParam::PackWeight;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Formats, AFormatWithoutAKernelIsRefusedWithTheReason)
{
    OperationSpec spec = AutoGen::GetOpByName("Linear")->GetSpec();
    std::erase_if(spec.kernels,
                  [](const KernelRow &entry) { return entry.signature.formats.Contains(TENSOR_FORMAT_PACKED_INT4); });
    const Operation withoutInt4(spec);
    LaunchParam call;
    call.SetParam(Linear());
    call.AddInTensor({{.dtype = TENSOR_DTYPE_FLOAT, .dims = {1, 32}}});
    call.AddInTensor(
        {{.dtype = TENSOR_DTYPE_FLOAT, .format = TENSOR_FORMAT_PACKED_INT4, .dims = {4, 32}, .groupSize = 32}});
    const Explanation explanation = withoutInt4.Explain(call);
    EXPECT_EQ(explanation.status.Code(), ErrorCode::UNSUPPORTED);
    EXPECT_THAT(explanation.status.Message(), HasSubstr("weight is int4, and there are kernels for plain, native"));
    EXPECT_EQ(explanation.candidates.front().reason, "the format of weight is int4, needs plain or native");
}

TEST(Formats, EachExpertOfAPackedWeightIsAWeightForLinear)
{
    constexpr int64_t kRows = 17;
    std::vector<float> weights(size_t{3} * kRows * 32);
    for (size_t i = 0; i < weights.size(); ++i) {
        const size_t row = i / 32;                                      // counted over all experts
        weights[i] = i % 32 == 0 ? -8.0F * static_cast<float>(row) : 0; // which 4 bits hold exactly
    }
    for (const PackWeight::Format format : {PackWeight::PACK_NATIVE, PackWeight::PACK_INT4}) {
        LaunchParam packing;
        packing.SetParam(PackWeight{format});
        packing.AddInTensor(ViewOf(weights, {3, kRows, 32}));
        ASSERT_TRUE(AutoGen::GetOpByName("PackWeight")->InferShape(packing).Ok());
        const Mki::Test::HostTensor packed = *Mki::Test::HostTensor::Allocate(packing.GetOutDesc(0));
        Context context;
        ASSERT_TRUE(context.Run("PackWeight", PackWeight{format}, {packing.GetInTensor(0)}, {packed}).Ok());

        std::vector<float> x(32, 127);
        std::vector<float> y(kRows);
        ASSERT_TRUE(context.Run("Linear", Linear(), {ViewOf(x, {32}), packed.Select(0, 2)}, {ViewOf(y, {kRows})}).Ok());
        for (int64_t row = 0; row < kRows; ++row) {
            EXPECT_FLOAT_EQ(y[row], 127 * -8 * (2 * kRows + row));
        }
        EXPECT_THROW(packed.Narrow(1, 0, 16), std::out_of_range);
    }
}

TEST(Views, ShareTheMemoryOfTheirTensor)
{
    std::vector<int32_t> values(12);
    std::iota(values.begin(), values.end(), 0);
    const Tensor whole = ViewOf(values, {3, 4});
    const auto elements = [](const Tensor &view) {
        const Mki::Test::HostTensor copy = *Mki::Test::RowMajor(view);
        const auto storage = Mki::Test::StorageOf<int32_t>(copy);
        return std::vector(storage.begin(), storage.end());
    };
    EXPECT_THAT(elements(whole.Narrow(1, 1, 2)), ElementsAre(1, 2, 5, 6, 9, 10));
    EXPECT_THAT(elements(whole.Select(0, 2)), ElementsAre(8, 9, 10, 11));
    EXPECT_THAT(elements(whole.Transpose(0, 1).Select(0, 3)), ElementsAre(3, 7, 11));
    EXPECT_EQ(whole.Select(0, 2).dataSize, 4 * sizeof(int32_t));
    EXPECT_THROW(whole.Narrow(0, 2, 2), std::out_of_range);
    EXPECT_THROW(whole.Select(2, 0), std::out_of_range);
}

TEST(Parameters, AnEnumOutsideItsNamesIsRefusedBeforeTheOperationSeesIt)
{
    using AsdOps::OpParam::Rope;
    LaunchParam call;
    call.SetParam(Rope{static_cast<Rope::Pairing>(7)});
    EXPECT_EQ(AutoGen::GetOpByName("Rope")->InferShape(call).Message(),
              "RopeOperation: pairing is 7, needs ROPE_HALVES or ROPE_NEIGHBOURS");
}

} // namespace
} // namespace Mki::FormatTests
