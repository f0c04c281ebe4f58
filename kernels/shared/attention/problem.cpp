#include "kernels/shared/attention/problem.h"

#include <cmath>
#include <optional>

#include "asdops/params/attention.h"
#include "asdops/params/paged_attention.h"
#include "kernels/common/layout.h"
#include "kernels/common/shapes.h"

namespace AsdOps::Attention {
using namespace Mki;
namespace {

constexpr size_t kQueryHeadAxis = 1;

bool IsPaged(const LaunchParam &launch) { return launch.GetParam().GetIf<OpParam::PagedAttention>() != nullptr; }
size_t KeyHeadAxis(const LaunchParam &launch) { return IsPaged(launch) ? 2 : 1; }

// Attention's parameters are a part of these.
OpParam::PagedAttention ParamOf(const LaunchParam &launch)
{
    if (const auto *dense = launch.GetParam().GetIf<OpParam::Attention>()) {
        return {.scale = dense->scale, .causal = dense->causal, .softcap = dense->softcap};
    }
    return launch.GetParam<OpParam::PagedAttention>();
}

HeadStrides DenseStrides(const TensorDesc &desc)
{
    const Extents strides = BroadcastStrides(desc, 4);
    return {.page = strides[0], .position = strides[2], .head = strides[1], .element = strides[3]};
}

// Returns the strides of a paged KV cache, or of packed (ragged) tokens.
HeadStrides PagedStrides(const TensorDesc &desc)
{
    const Extents strides = BroadcastStrides(desc, 4);
    return {.page = strides[0], .position = strides[1], .head = strides[2], .element = strides[3]};
}

IndexLayout LayoutOf(const TensorDesc &desc)
{
    const Extents strides = BroadcastStrides(desc, desc.Rank());
    return {strides[0], strides[1], desc.dtype == TENSOR_DTYPE_INT64};
}

void DescribePages(const LaunchParam &launch, AttentionProblem &problem)
{
    constexpr int64_t kMaxKeys = int64_t{1} << 62; // leaves room to round a length up
    const TensorDesc &table = launch.GetInDesc(ATTENTION_PAGE_TABLE);
    problem.sequences = table.dims[0];
    problem.queries = launch.GetInDesc(ATTENTION_Q).dims[0];
    problem.pageSize = launch.GetInDesc(ATTENTION_K).dims[1];
    if (__builtin_mul_overflow(table.dims[1], problem.pageSize, &problem.keys) || problem.keys > kMaxKeys) {
        problem.keys = kMaxKeys;
    }
    problem.tableLayout = LayoutOf(table);
    problem.startsLayout = LayoutOf(launch.GetInDesc(ATTENTION_QUERY_STARTS));
    problem.lengthsLayout = LayoutOf(launch.GetInDesc(ATTENTION_KV_LENGTHS));
}

void DescribeDense(const LaunchParam &launch, AttentionProblem &problem)
{
    problem.sequences = problem.keyHeads == 0 ? 0 : problem.pages;
    problem.queries = launch.GetInDesc(ATTENTION_Q).dims[2];
    problem.keys = problem.pageSize = launch.GetInDesc(ATTENTION_K).dims[2];
    if (launch.HasInTensor(ATTENTION_MASK)) {
        problem.maskDtype = launch.GetInDesc(ATTENTION_MASK).dtype;
        problem.maskStrides = DenseStrides(launch.GetInDesc(ATTENTION_MASK));
    }
}

Status CheckScaling(const OpParam::PagedAttention &param)
{
    if (param.scale && !std::isfinite(*param.scale)) {
        return InvalidArgument("scale is ", *param.scale, ", needs a finite number; leave it unset for 1 / sqrt(D)");
    }
    if (!std::isfinite(param.softcap) || param.softcap < 0) {
        return InvalidArgument("softcap is ", param.softcap, ", needs a finite number, 0 or more");
    }
    return {};
}

} // namespace

AttentionProblem AttentionProblem::Of(const LaunchParam &launch)
{
    const OpParam::PagedAttention param = ParamOf(launch);
    const TensorDesc &q = launch.GetInDesc(ATTENTION_Q);
    const TensorDesc &k = launch.GetInDesc(ATTENTION_K);
    const TensorDesc &v = launch.GetInDesc(ATTENTION_V);
    const TensorDesc &y = launch.GetOutDesc(0);
    const bool isPaged = IsPaged(launch);
    const auto stridesOf = isPaged ? PagedStrides : DenseStrides;
    const int64_t keyHeads = y.Numel() == 0 ? 0 : k.dims[KeyHeadAxis(launch)];
    const auto usualScale = static_cast<float>(1 / std::sqrt(std::max<int64_t>(q.dims.back(), 1)));
    AttentionProblem problem = {.isPaged = isPaged,
                                .keyHeads = keyHeads,
                                .group = keyHeads == 0 ? 1 : q.dims[kQueryHeadAxis] / keyHeads,
                                .headSize = q.dims.back(),
                                .valueSize = v.dims.back(),
                                .pages = k.dims[0],
                                .scale = param.scale.value_or(usualScale),
                                .softcap = param.softcap,
                                .causal = param.causal,
                                .window = param.window,
                                .queryDtype = q.dtype,
                                .cacheDtype = k.dtype,
                                .qStrides = stridesOf(q),
                                .kStrides = stridesOf(k),
                                .vStrides = stridesOf(v),
                                .yStrides = stridesOf(y)};
    (isPaged ? DescribePages : DescribeDense)(launch, problem);
    return problem;
}

Status CheckAttentionInputs(const LaunchParam &launch, std::string_view kName, std::string_view vName)
{
    const TensorDesc &q = launch.GetInDesc(ATTENTION_Q);
    const TensorDesc &k = launch.GetInDesc(ATTENTION_K);
    const Dims &v = launch.GetInDesc(ATTENTION_V).dims;
    MKI_RETURN_IF_ERROR(CheckScaling(ParamOf(launch)));
    MKI_RETURN_IF_ERROR(
        ExpectDtype(launch, ATTENTION_K, kName, q.dtype == TENSOR_DTYPE_FLOAT ? kFloatDtypes : DtypeSet(q.dtype)));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, ATTENTION_V, vName, k.dtype));
    if (!std::equal(v.begin(), v.end() - 1, k.dims.begin())) {
        return InvalidArgument(kName, " has dims ", k.dims, " and ", vName, " has ", v, "; only the last may differ");
    }
    if (q.dims.back() != k.dims.back()) {
        return InvalidArgument("the head size of q is ", q.dims.back(), " and that of ", kName, " is ", k.dims.back());
    }
    const int64_t heads = q.dims[kQueryHeadAxis];
    const int64_t keyHeads = k.dims[KeyHeadAxis(launch)];
    if (heads != 0 && (keyHeads == 0 || heads % keyHeads != 0)) {
        return InvalidArgument("q has ", heads, " heads, which is no multiple of the ", keyHeads, " of ", kName);
    }
    if (const int64_t size = std::max(q.dims.back(), v.back()); size > kMaxHeadSize) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "a head has ", size, " elements, past the limit of ", kMaxHeadSize);
    }
    return {};
}

} // namespace AsdOps::Attention
