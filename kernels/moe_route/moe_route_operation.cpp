#include <cmath>

#include "kernels/common/shapes.h"
#include "kernels/moe_route/route/tiling/route_tiling.h"
#include "mki/operation.h"

namespace AsdOps::MoeRouteOp {
using namespace Mki;
namespace {

Status CheckParam(const OpParam::MoeRoute &param, int64_t experts)
{
    if (experts > kMaxExperts) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "there are ", experts, " experts, past the limit of ", kMaxExperts);
    }
    if (param.groups < 1 || experts % param.groups != 0) {
        return InvalidArgument("groups is ", param.groups, ", needs to divide the ", experts, " experts");
    }
    if (param.keptGroups < 1 || param.keptGroups > param.groups) {
        return InvalidArgument("keptGroups is ", param.keptGroups, ", needs 1 to groups, which is ", param.groups);
    }
    if (const int64_t competing = experts / param.groups * param.keptGroups; param.k < 1 || param.k > competing) {
        return InvalidArgument("k is ", param.k, ", needs 1 to the ", competing, " experts that compete");
    }
    return std::isfinite(param.scale) ? Status() : InvalidArgument("scale is ", param.scale, ", needs a finite number");
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::MoeRoute>();
    const Dims &logits = launch.GetInDesc(LOGITS).dims;
    if (logits.size() != 2) {
        return InvalidArgument("logits have dims ", logits, ", need [T, E]");
    }
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, BIAS, "bias", kFloatDtypes, {logits[1]}, "one for each expert"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, TOKEN_COUNT, "tokenCount", kIndexDtypes, {1}, "a single count"));
    MKI_RETURN_IF_ERROR(CheckParam(param, logits[1]));
    shapes.push_back({TENSOR_DTYPE_FLOAT, {logits[0], param.k}});
    shapes.push_back({TENSOR_DTYPE_INT64, {logits[0], param.k}});
    return {};
}

constexpr KernelFamily kRoute = Family<MoeRouteTilingData>("route", nullptr, MoeRouteTiling,
                                                           {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec MoeRouteOperation()
{
    return {
        .name = "MoeRouteOperation",
        .param = &kParamTypeOf<OpParam::MoeRoute>,
        .inputs = {{"logits"}, {"bias", true}, {.name = "tokenCount", .isOptional = true, .isIndex = true}},
        .inferShape = InferShape,
        .kernels = {
            {"MoeRouteKernel", &kRoute, {.inputs = {kFloatDtypes}}, MoeRouteOnCpu, MKI_CUDA_KERNEL(MoeRouteOnCuda)}}};
}

} // namespace AsdOps::MoeRouteOp
