#include "kernels/import_weight/import_weight/tiling/import_weight_tiling.h"
#include "mki/operation.h"

namespace AsdOps::ImportWeightOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_ASSIGN_OR_RETURN(const SourceShape source, ShapeOfSource(launch));
    const TensorDesc &packed = source.packed;
    shapes.push_back({packed.dtype, packed.dims, packed.format, packed.groupSize,
                      LayoutOn(launch.GetTarget().device.kind, packed.format)});
    return packed.Validate();
}

constexpr KernelFamily kImport =
    Family<ImportWeightTilingData>("importWeight", nullptr, ImportWeightTiling, {kOwnPromises, Promise::STRIDED});

} // namespace

OperationSpec ImportWeightOperation()
{
    OperationSpec spec = {
        .name = "ImportWeightOperation",
        .param = &kParamTypeOf<OpParam::ImportWeight>,
        .inputs = {{"codes"}, {"scales", true}, {.name = "zeros", .isOptional = true, .isIndex = true}},
        .inferShape = InferShape,
        .variantField = "source",
        .variantOf = [](const Any &param) -> int64_t { return param.Get<OpParam::ImportWeight>().source; }};
    for (const Enumerator &source : MkiEnumerators(OpParam::ImportWeight::Source()).subspan(1)) {
        spec.kernels.push_back({StrCat("Import", source.name.substr(source.name.find('_') + 1), "Kernel"),
                                &kImport,
                                {.variant = source.value},
                                ImportWeightOnCpu,
                                MKI_CUDA_KERNEL(ImportWeightOnCuda)});
    }
    return spec;
}

} // namespace AsdOps::ImportWeightOp
