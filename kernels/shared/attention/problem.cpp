#include "kernels/shared/attention/problem.h"
#include "asdops/params/ragged_attention.h"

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
bool IsRagged(const LaunchParam &launch) { return launch.GetParam().GetIf<OpParam::RaggedAttention>() != nullptr; }
size_t KeyHeadAxis(const LaunchParam &launch) { return IsPaged(launch) ? 2 : 1; }

// The parameters of the other two are a part of these.
OpParam::PagedAttention ParamOf(const LaunchParam &launch)
{
    const auto widened = [](const auto &param) {
        return OpParam::PagedAttention{param.scale, param.causal, 0, param.softcap, param.returnLse};
    };
    return IsPaged(launch)    ? launch.GetParam<OpParam::PagedAttention>()
           : IsRagged(launch) ? widened(launch.GetParam<OpParam::RaggedAttention>())
                              : widened(launch.GetParam<OpParam::Attention>());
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

void DescribePages(const LaunchParam &launch, AttentionProblem &problem)
{
    constexpr int64_t kMaxKeys = int64_t{1} << 62; // leaves room to round a length up
    const TensorDesc &table = launch.GetInDesc(kPagedInputs.pageTable);
    problem.sequences = table.dims[0];
    problem.queries = launch.GetInDesc(ATTENTION_Q).dims[0];
    problem.pageSize = launch.GetInDesc(ATTENTION_K).dims[1];
    if (__builtin_mul_overflow(table.dims[1], problem.pageSize, &problem.keys) || problem.keys > kMaxKeys) {
        problem.keys = kMaxKeys;
    }
}

void DescribeRagged(const LaunchParam &launch, AttentionProblem &problem)
{
    problem.sequences = launch.GetInDesc(kRaggedInputs.queryStarts).dims[0] - 1;
    problem.queries = launch.GetInDesc(ATTENTION_Q).dims[0];
    problem.keys = problem.pageSize = launch.GetInDesc(ATTENTION_K).dims[0];
}

void DescribeDense(const LaunchParam &launch, AttentionProblem &problem)
{
    problem.sequences = problem.keyHeads == 0 ? 0 : problem.pages;
    problem.queries = launch.GetInDesc(ATTENTION_Q).dims[2];
    problem.keys = problem.pageSize = launch.GetInDesc(ATTENTION_K).dims[2];
    if (launch.HasInTensor(kDenseInputs.mask)) {
        problem.maskDtype = launch.GetInDesc(kDenseInputs.mask).dtype;
        const HeadStrides strides = problem.maskStrides = DenseStrides(launch.GetInDesc(kDenseInputs.mask));
        problem.maskSequences = strides.page != 0 ? problem.sequences : std::min<int64_t>(problem.sequences, 1);
        problem.maskHeads = strides.head != 0 ? problem.keyHeads * problem.group : 1;
        problem.maskQueries = strides.position != 0 ? problem.queries : 1;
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
    const bool isRagged = IsRagged(launch);
    const auto stridesOf = isPaged || isRagged ? PagedStrides : DenseStrides;
    const int64_t keyHeads = launch.GetOutDesc(param.returnLse ? 1 : 0).Numel() == 0 ? 0 : k.dims[KeyHeadAxis(launch)];
    const auto usualScale = static_cast<float>(1 / std::sqrt(std::max<int64_t>(q.dims.back(), 1)));
    AttentionProblem problem = {.isPaged = isPaged,
                                .isRagged = isRagged,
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
    problem.hasKeyRanges = launch.HasInTensor(problem.Inputs().keyRanges);
    problem.causal = problem.causal && !problem.hasKeyRanges;
    (isPaged ? DescribePages : isRagged ? DescribeRagged : DescribeDense)(launch, problem);
    return problem;
}

Status InferAttention(const LaunchParam &launch, std::string_view kName, std::string_view vName, Shapes &shapes)
{
    const TensorDesc &q = launch.GetInDesc(ATTENTION_Q);
    const TensorDesc &k = launch.GetInDesc(ATTENTION_K);
    const Dims &v = launch.GetInDesc(ATTENTION_V).dims;
    MKI_RETURN_IF_ERROR(CheckScaling(ParamOf(launch)));
    if (IsPaged(launch) && (launch.HasInTensor(kPagedInputs.kScales) || launch.HasInTensor(kPagedInputs.vScales))) {
        MKI_RETURN_IF_ERROR(ExpectCacheScales(launch, ATTENTION_K, kPagedInputs.kScales));
    } else if (IsPaged(launch) && k.dtype == TENSOR_DTYPE_INT8) {
        return InvalidArgument("kCache is int8, which needs kScales and vScales");
    } else {
        MKI_RETURN_IF_ERROR(
            ExpectDtype(launch, ATTENTION_K, kName, q.dtype == TENSOR_DTYPE_FLOAT ? kFloatDtypes : DtypeSet(q.dtype)));
    }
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
    const AttentionInputs inputs = AttentionProblem{.isPaged = IsPaged(launch), .isRagged = IsRagged(launch)}.Inputs();
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, inputs.sinks, "sinks", kFloatDtypes, {heads}, "one for each head of q"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, inputs.keyRanges, "keyRanges", kIndexDtypes, {q.dims[0], 2},
                                     "a first key and an end for each token"));
    shapes.push_back({q.dtype, q.dims});
    shapes[0].dims.back() = v.back();
    if (ParamOf(launch).returnLse) {
        shapes.push_back({TENSOR_DTYPE_FLOAT, {q.dims.begin(), q.dims.end() - 1}});
    }
    return {};
}

} // namespace AsdOps::Attention
