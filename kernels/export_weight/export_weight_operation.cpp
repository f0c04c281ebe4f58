#include "asdops/params/export_weight.h"
#include "kernels/export_weight/export_weight/tiling/export_weight_tiling.h"
#include "kernels/shared/quant/stored_rows.h"
#include "mki/operation.h"

namespace AsdOps::ExportWeightOp {
using namespace Mki;
namespace {

constexpr FormatSet kGgufFormats = FormatsWhere([](const FormatInfo &info) { return info.IsGguf(); });

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &packed = launch.GetInDesc(PACKED);
    if (!packed.IsPacked()) {
        return InvalidArgument("packed is ", packed, ", needs the output of ImportWeight or PackWeight");
    }
    const TensorDesc codes = kGgufFormats.Contains(packed.format) ? Quant::StoredDesc(packed) : packed;
    shapes.push_back({codes.dtype, codes.dims});
    return {};
}

constexpr KernelFamily kExport =
    Family<ExportWeightTilingData>("exportWeight", nullptr, ExportWeightTiling, {kOwnPromises, Promise::STRIDED});

} // namespace

OperationSpec ExportWeightOperation()
{
    constexpr KernelFunction kCuda = MKI_CUDA_KERNEL(ExportWeightOnCuda);
    return {.name = "ExportWeightOperation",
            .param = &kParamTypeOf<OpParam::ExportWeight>,
            .inputs = {{.name = "packed", .mayBePacked = true}},
            .inferShape = InferShape,
            .kernels = {{"ExportGgufKernel", &kExport, {.formats = kGgufFormats}, ExportWeightOnCpu, kCuda},
                        {"ExportNativeKernel",
                         &kExport,
                         {.inputs = {kFloatDtypes}, .formats = TENSOR_FORMAT_PACKED},
                         ExportWeightOnCpu,
                         kCuda}}};
}

} // namespace AsdOps::ExportWeightOp
