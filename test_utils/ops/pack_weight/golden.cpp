#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::PackWeightOp {
using namespace WeightGoldens;
namespace {

constexpr double kInt4Error = 1 / 7.7;

Status PackWeightGolden(const GoldenContext &context)
{
    const Tensor &packed = context.hostOutTensors.at(0);
    const at::Tensor weight = Widen(Input(context, 0));
    at::Tensor expected = weight;
    at::Tensor allowed = weight.new_zeros(weight.sizes());
    if (packed.desc.IsQuantised()) {
        const at::Tensor largest = LargestInGroup(weight, packed.desc.groupSize);
        const double share = packed.desc.format == TENSOR_FORMAT_PACKED_INT8 ? kInt8Error : kInt4Error;
        expected = weight.masked_fill(largest.isfinite().logical_not(), kNaN);
        allowed = largest.nan_to_num(0, 0).mul(share).clamp_min(kMinError);
    }
    expected = expected.to(at::kFloat).contiguous();
    allowed = allowed.contiguous();
    const Dims &dims = packed.desc.dims;
    const auto view = [&](TensorDType dtype, const at::Tensor &values) {
        return Tensor{{.dtype = dtype, .dims = dims}, values.data_ptr(), values.nbytes()};
    };
    const Tolerance tolerance = {.ofMagnitude = 1, .signedZeros = !packed.desc.IsQuantised()};
    return CompareTensors(packed, view(TENSOR_DTYPE_FLOAT, expected), tolerance.With(context.tolerance),
                          view(TENSOR_DTYPE_DOUBLE, allowed))
        .At("output 0");
}

} // namespace

MKI_EXPORT_REFERENCE(PackWeightOperation, .golden = &PackWeightGolden)

} // namespace Mki::Test::PackWeightOp
