#include "test_utils/ops/shared/gguf_golden.h"
#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::ExportWeightOp {
using namespace WeightGoldens;
namespace {

Status ExportWeightGolden(const GoldenContext &context)
{
    const Tensor &packed = context.hostInTensors.at(0);
    const at::Tensor codes = Output(context, 0);
    if (packed.desc.IsQuantised()) {
        return packed.Numel() == 0 ? Status()
                                   : ExpectWeights(packed, GgufGoldens::DecodeGguf(codes, packed.desc.format))
                                         .At("the weight against output 0");
    }
    MKI_ASSIGN_OR_RETURN(const at::Tensor weights, UnpackedInput(context, 0));
    return ExpectOutput(context, 0, weights.to(codes.dtype()));
}

} // namespace

MKI_EXPORT_REFERENCE(ExportWeightOperation, .golden = &ExportWeightGolden)

} // namespace Mki::Test::ExportWeightOp
