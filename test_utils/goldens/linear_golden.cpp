// PackWeight and Linear. Linear's golden reads what a packed weight stands for, and PackWeight's checks that against
// the original. A case with a packed input gets both checks, which is tighter than one against the original weight.
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mv.h>

#include <limits>

#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
// The bounds of the contracts: a share of the largest magnitude in a group, or the smallest normal number.
constexpr double kInt8Error = 1 / 253.0;
constexpr double kInt4Error = 1 / 7.7;
constexpr double kLeastError = 0x1p-126;
constexpr int64_t kGroupOfX = 32;

Result<at::Tensor> Unpack(const Tensor &packed)
{
    MKI_ASSIGN_OR_RETURN(const HostTensor plain, Unpacked(packed));
    return at::from_blob(plain.data, {packed.desc.dims[0], packed.desc.dims[1]}, [plain](void *) {}, at::kFloat);
}

// For each element, the largest magnitude in its group along the last axis.
at::Tensor LargestInGroup(const at::Tensor &values, int64_t groupSize)
{
    const int64_t depth = values.size(-1);
    if (values.numel() == 0) {
        return values.abs();
    }
    groupSize = std::min(groupSize, depth);
    const at::Tensor groups = at::constant_pad_nd(values.abs(), {0, (groupSize - depth % groupSize) % groupSize})
                                  .unflatten(-1, {-1, groupSize});
    return groups.amax(-1, true).expand_as(groups).flatten(-2).narrow(-1, 0, depth);
}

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
        allowed = largest.nan_to_num(0, 0).mul(share).clamp_min(kLeastError);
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

Result<at::Tensor> WeightOf(const GoldenContext &context)
{
    const Tensor &weight = context.hostInTensors.at(1);
    return weight.desc.IsPacked() ? Unpack(weight) : Input(context, 1);
}

Status LinearGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor given, WeightOf(context));
    const at::Tensor weight = Widen(given).t();
    at::Tensor x = Widen(Input(context, 0));
    at::Tensor sizes = x.abs();
    if (context.hostInTensors.at(1).desc.IsQuantised()) {
        x = x.masked_fill(x.isinf(), kNaN);
        const double ofMagnitude = DefaultTolerance(context.opDesc.opName, {}, TENSOR_DTYPE_FLOAT).ofMagnitude;
        sizes += LargestInGroup(x, kGroupOfX).mul(kInt8Error).clamp_min(kLeastError).div(ofMagnitude);
    }
    const at::Tensor sums = x.matmul(weight);
    const at::Tensor magnitudes = sizes.matmul(weight.abs());
    if (const at::Tensor bias = Input(context, 2); bias.defined()) {
        sums.add_(Widen(bias));
        magnitudes.add_(Widen(bias).abs());
    }
    return ExpectOutput(context, 0, Convert(sums, Output(context, 0).scalar_type()), magnitudes);
}

// LibTorch needs one dtype throughout. The weight is converted beforehand, into memory like that of ours.
Result<Baseline> LinearBaseline(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    MKI_ASSIGN_OR_RETURN(at::Tensor weight, WeightOf(context));
    if (const TensorDesc &desc = context.hostInTensors.at(1).desc; desc.IsPacked() || weight.dtype() != x.dtype()) {
        MKI_ASSIGN_OR_RETURN(
            const HostTensor memory,
            HostTensor::Allocate({.dtype = context.hostInTensors.at(0).desc.dtype, .dims = desc.dims}));
        weight = at::from_blob(memory.data, weight.sizes(), [memory](void *) {}, x.options()).copy_(weight);
    }
    const at::Tensor given = Input(context, 2);
    const std::optional<at::Tensor> bias = given.defined() ? std::optional(given.to(x.dtype())) : std::nullopt;
    const at::Tensor y = Output(context, 0);
    at::Tensor sums = y.dtype() == x.dtype() && y.is_contiguous() ? y : x.new_empty(y.sizes());
    const auto finish = [y, sums] {
        if (!y.is_same(sums)) {
            y.copy_(sums);
        }
    };
    Baseline linear = AsBaseline([=]() mutable {
        at::linear_out(sums, x, weight, bias);
        finish();
    });
    if (bias || x.numel() != x.size(-1)) {
        return linear;
    }
    return Fastest({linear, AsBaseline([=, column = sums.view(-1), vector = x.reshape(-1)]() mutable {
                        at::mv_out(column, weight, vector);
                        finish();
                    })});
}

} // namespace

MKI_EXPORT_REFERENCE(PackWeightOperation, .golden = &PackWeightGolden)
MKI_EXPORT_REFERENCE(LinearOperation, .golden = &LinearGolden, .baseline = &LinearBaseline)

} // namespace Mki::Test
