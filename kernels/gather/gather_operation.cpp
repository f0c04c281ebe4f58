#include "asdops/params/gather.h"
#include "kernels/common/shapes.h"
#include "kernels/gather/packed/tiling/packed_tiling.h"
#include "kernels/shared/lookup/lookup.h"
#include "mki/operation.h"

namespace AsdOps::GatherOp {
using namespace Lookup;
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const TensorDesc &indices = launch.GetInDesc(INDICES);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, INDICES, "indices", kIndexDtypes));
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(launch.GetParam<OpParam::Gather>().axis, x.Rank()));
    if (x.IsPacked() && (x.Rank() != 2 || axis != 0)) {
        return InvalidArgument("x is ", x, " and axis is ", axis,
                               "; of a packed weight, only rows of [N, K] can be gathered");
    }
    Dims dims(x.dims.begin(), x.dims.begin() + axis);
    for (const int64_t extent : indices.dims) {
        dims.push_back(extent);
    }
    for (size_t later = axis + 1; later < x.Rank(); ++later) {
        dims.push_back(x.dims[later]);
    }
    shapes.push_back({x.IsPacked() ? TENSOR_DTYPE_FLOAT : x.dtype, dims});
    return {};
}

// x stands still on the axes that come from the indices, and they on all others.
LookupCall Describe(const LaunchParam &launch)
{
    const auto &param = launch.GetParam<OpParam::Gather>();
    const TensorDesc &y = launch.GetOutDesc(0);
    const TensorDesc &indices = launch.GetInDesc(INDICES);
    const Dims ofX = launch.GetInDesc(X).Strides();
    const Dims ofIndices = indices.Strides();
    const Dims ofPosition = TensorDesc{.dims = indices.dims}.Strides();
    const size_t first = *ResolveAxis(param.axis, ofX.size());
    const size_t last = first + indices.Rank();

    Layout layout = {.dims = Extents(y.dims), .strides = {Extents(y.Strides())}};
    for (size_t axis = 0; axis < y.Rank(); ++axis) {
        const bool isOfIndices = axis >= first && axis < last;
        layout.strides[LookupCall::X].push_back(isOfIndices ? 0 : ofX[axis < first ? axis : axis + 1 - indices.Rank()]);
        layout.strides[LookupCall::INDICES].push_back(isOfIndices ? ofIndices[axis - first] : 0);
        layout.strides[LookupCall::POSITION].push_back(isOfIndices ? ofPosition[axis - first] : 0);
    }
    return {layout, first, param.wrapNegative};
}

constexpr KernelFamily kPacked = Family<PackedGatherTilingData>(
    "packed", nullptr, PackedGatherTiling, {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

std::vector<KernelRow> Entries()
{
    std::vector<KernelRow> entries = LookupKernels<Describe, kBadIndex>::Entries("Gather");
    for (KernelRow &entry : entries) {
        entry.signature.formats = TENSOR_FORMAT_ND;
    }
    const FormatSet packed = FormatsWhere([](const FormatInfo &info) { return info.format != TENSOR_FORMAT_ND; });
    entries.push_back({"GatherPackedKernel",
                       &kPacked,
                       {.inputs = {kFloatDtypes}, .formats = packed},
                       PackedGatherOnCpu,
                       MKI_CUDA_KERNEL(PackedGatherOnCuda)});
    return entries;
}

} // namespace

OperationSpec GatherOperation()
{
    return {.name = "GatherOperation",
            .param = &kParamTypeOf<OpParam::Gather>,
            .inputs = {{.name = "x", .mayBePacked = true}, {.name = "indices", .isIndex = true}},
            .inferShape = InferShape,
            .kernels = Entries()};
}

} // namespace AsdOps::GatherOp
