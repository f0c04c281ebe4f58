#include <cmath>

#include "kernels/common/shapes.h"
#include "kernels/linear_attention/strips/tiling/strips_tiling.h"
#include "mki/operation.h"

namespace AsdOps::LinearAttentionOp {
using namespace Mki;
namespace {

Status CheckHeads(const LaunchParam &launch)
{
    const TensorDesc &q = launch.GetInDesc(Q);
    const Dims &v = launch.GetInDesc(V).dims;
    if (q.Rank() != 3 || v.size() != 3 || v[0] != q.dims[0]) {
        return InvalidArgument("q and v have dims ", q.dims, " and ", v, ", need [T, Hk, D] and [T, H, Dv]");
    }
    if (v[1] != 0 && (q.dims[1] == 0 || v[1] % q.dims[1] != 0)) {
        return InvalidArgument("v has ", v[1], " heads, which is no multiple of the ", q.dims[1], " of q");
    }
    if (q.dims[2] > kMaxKeySize) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "D is ", q.dims[2], ", past the limit of ", kMaxKeySize);
    }
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, K, "k", q.dtype, q.dims, "those of q"));
    return ExpectDtype(launch, V, "v", q.dtype);
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(CheckHeads(launch));
    const TensorDesc &v = launch.GetInDesc(V);
    const Dims &state = launch.GetInDesc(STATE).dims;
    const int64_t keySize = launch.GetInDesc(Q).dims[2];
    const Dims heads = {v.dims[0], v.dims[1]};
    const auto expectFloats = [&](Input input, std::string_view name, const Dims &dims, std::string_view meaning) {
        return ExpectTensor(launch, input, name, TENSOR_DTYPE_FLOAT, dims, meaning);
    };
    MKI_RETURN_IF_ERROR(expectFloats(DECAY, "decay",
                                     launch.GetInDesc(DECAY).Rank() == 3 ? Dims{heads[0], heads[1], keySize} : heads,
                                     "as [T, H] or [T, H, D]"));
    MKI_RETURN_IF_ERROR(expectFloats(BETA, "beta", heads, "one for each token and head"));
    MKI_RETURN_IF_ERROR(expectFloats(STATE, "state", {state.empty() ? 1 : state[0], heads[1], keySize, v.dims[2]},
                                     "which is [S, H, D, Dv]"));
    MKI_RETURN_IF_ERROR(expectFloats(SKIP, "skip", {heads[1]}, "one for each head"));
    MKI_RETURN_IF_ERROR(CheckSlotInputs(launch, STATE));
    if (const auto scale = launch.GetParam<OpParam::LinearAttention>().scale; scale && !std::isfinite(*scale)) {
        return InvalidArgument("scale is ", *scale, ", needs a finite number; leave it unset for 1 / sqrt(D)");
    }
    shapes.push_back({v.dtype, v.dims});
    shapes.push_back({TENSOR_DTYPE_FLOAT, state});
    return {};
}

constexpr Promises kOfAnyLayout = {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE};
constexpr KernelFamily kChunked =
    Family<LinearAttentionTilingData>("chunked", CheckChunked, ChunkedTiling, kOfAnyLayout);
constexpr KernelFamily kRecurrent =
    Family<LinearAttentionTilingData>("recurrent", nullptr, RecurrentTiling, {kOfAnyLayout, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec LinearAttentionOperation()
{
    const Signature signature = {.inputs = {kFloatDtypes}};
    return {.name = "LinearAttentionOperation",
            .param = &kParamTypeOf<OpParam::LinearAttention>,
            .inputs = {{"q"},
                       {"k"},
                       {"v"},
                       {"decay"},
                       {"beta"},
                       {"state"},
                       {.name = "queryStarts", .isIndex = true},
                       {.name = "readSlots", .isIndex = true},
                       {.name = "writeSlots", .isIndex = true},
                       {"skip", true}},
            .inferShape = InferShape,
            .inPlace = {{1, STATE}},
            .kernels = {{"LinearAttentionChunkedKernel", &kChunked, signature, LinearAttentionOnCpu, nullptr},
                        {"LinearAttentionKernel", &kRecurrent, signature, LinearAttentionOnCpu,
                         MKI_CUDA_KERNEL(LinearAttentionOnCuda)}},
            .updatesInPlace = true};
}

} // namespace AsdOps::LinearAttentionOp
