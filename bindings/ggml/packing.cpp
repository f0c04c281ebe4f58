#include "bindings/ggml/packing.h"

#include <algorithm>

#include "asdops/params/import_weight.h"
#include "asdops/params/pack_weight.h"
#include "asdops/registry.h"
#include "bindings/ggml/tensors.h"

namespace Mki::Ggml {

Result<Packing> Packing::Of(const ggml_tensor *weight)
{
    using AsdOps::OpParam::ImportWeight;
    if (!ggml_is_contiguous(weight) || weight->ne[3] != 1) {
        return Fail(ErrorCode::UNSUPPORTED, "the weight has gaps, or four axes");
    }
    Packing packing;
    const auto *format = std::ranges::find(kFormatInfos, static_cast<int>(weight->type),
                                           [](const FormatInfo &info) { return int{info.gguf.type}; });
    if (format != kFormatInfos.end()) {
        // A GGUF type's source has the name of its format.
        const auto source = FindEnumerator(MkiEnumerators(ImportWeight::Source()), format->name)->value;
        const auto rowBytes = static_cast<int64_t>(ggml_row_size(weight->type, weight->ne[0]));
        packing = {"ImportWeightOperation",
                   ImportWeight{static_cast<ImportWeight::Source>(source)},
                   {.dtype = TENSOR_DTYPE_UINT8, .dims = {weight->ne[2], weight->ne[1], rowBytes}},
                   {}};
    } else {
        ggml_tensor unplaced = *weight;
        unplaced.buffer = nullptr;
        unplaced.view_src = nullptr;
        MKI_ASSIGN_OR_RETURN(const Tensor floats, ViewOf(&unplaced, 3));
        packing = {"PackWeightOperation", AsdOps::OpParam::PackWeight(), floats.desc, {}};
    }
    LaunchParam launch;
    launch.SetParam(packing.param);
    launch.AddInTensor({packing.source});
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(packing.operation));
    MKI_RETURN_IF_ERROR(operation->InferShape(launch));
    packing.packed = launch.GetOutDesc(0);
    return packing;
}

} // namespace Mki::Ggml
