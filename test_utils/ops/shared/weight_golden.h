#pragma once

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <limits>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::WeightGoldens {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The bounds of the contracts: a share of the largest magnitude in a group, or the smallest normal number.
inline constexpr double kInt8Error = 1 / 253.0;

inline constexpr double kMinError = 0x1p-126;

/// An input, or if it is packed the float32 numbers that it stands for.
inline Result<at::Tensor> UnpackedInput(const GoldenContext &context, size_t index)
{
    const Tensor &input = context.hostInTensors.at(index);
    if (!input.desc.IsPacked()) {
        return Input(context, index);
    }
    MKI_ASSIGN_OR_RETURN(const HostTensor plain, Unpacked(input));
    return at::from_blob(plain.data, {input.desc.dims.begin(), input.desc.Rank()}, [plain](void *) {}, at::kFloat);
}

/// Requires that a packed weight stands for exactly these float32 numbers. Either zero counts as the other.
inline Status ExpectWeights(const Tensor &packed, const at::Tensor &weights)
{
    const at::Tensor expected = weights.contiguous();
    return CompareTensors(
        packed, {{.dtype = TENSOR_DTYPE_FLOAT, .dims = packed.desc.dims}, expected.data_ptr(), expected.nbytes()},
        {.signedZeros = false});
}

/// For each element, the largest magnitude in its group along the last axis.
inline at::Tensor LargestInGroup(const at::Tensor &values, int64_t groupSize)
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

/// The product of Linear's contract, with the magnitudes for its tolerance. `weight` is `[N, K]`, and the bias may be
/// undefined.
inline std::pair<at::Tensor, at::Tensor> LinearProduct(const GoldenContext &context, at::Tensor x, at::Tensor weight,
                                                       const at::Tensor &bias)
{
    constexpr int64_t kGroupOfX = 32;
    x = Widen(x);
    weight = Widen(weight).t();
    at::Tensor sizes = x.abs();
    const TensorDesc &desc = context.hostInTensors.at(1).desc;
    if (desc.IsQuantised()) {
        x = x.masked_fill(x.isinf(), kNaN);
        weight = weight.masked_fill(weight.isinf(), kNaN);
    }
    if (desc.IsQuantised() && desc.format != TENSOR_FORMAT_FP8) {
        const double ofMagnitude = DefaultTolerance(context.opDesc.opName, {}, TENSOR_DTYPE_FLOAT).ofMagnitude;
        sizes += LargestInGroup(x, kGroupOfX).mul(kInt8Error).clamp_min(kMinError).div(ofMagnitude);
    }
    const at::Tensor sums = x.matmul(weight);
    const at::Tensor magnitudes = sizes.matmul(weight.abs());
    if (bias.defined()) {
        sums.add_(Widen(bias));
        magnitudes.add_(Widen(bias).abs());
    }
    return {sums, magnitudes};
}

/// LibTorch needs one dtype throughout, so a baseline converts the weight beforehand, into memory like that of ours.
inline Result<at::Tensor> WeightLikeX(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    MKI_ASSIGN_OR_RETURN(at::Tensor weight, UnpackedInput(context, 1));
    if (const TensorDesc &desc = context.hostInTensors.at(1).desc; desc.IsPacked() || weight.dtype() != x.dtype()) {
        MKI_ASSIGN_OR_RETURN(
            const HostTensor memory,
            HostTensor::Allocate({.dtype = context.hostInTensors.at(0).desc.dtype, .dims = desc.dims}));
        weight = at::from_blob(memory.data, weight.sizes(), [memory](void *) {}, x.options()).copy_(weight);
    }
    return weight;
}

} // namespace Mki::Test::WeightGoldens
