#include <ATen/ExpandUtils.h>

#include <utility>
#include <vector>

#include "asdops/params/split.h"
#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::SplitOp {
using namespace CopyGoldens;
namespace {

std::vector<at::Tensor> PartsOfInput(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AsdOps::OpParam::Split>();
    return Input(context, 0).split_with_sizes(ListOf(param.sizes), param.axis);
}

Status SplitGolden(const GoldenContext &context)
{
    const std::vector<at::Tensor> parts = PartsOfInput(context);
    for (size_t i = 0; i < parts.size(); ++i) {
        MKI_RETURN_IF_ERROR(ExpectOutput(context, i, parts[i]));
    }
    return {};
}

Result<Baseline> CopyOfParts(const GoldenContext &context)
{
    std::vector<std::pair<at::Tensor, at::Tensor>> copies;
    for (const at::Tensor &part : PartsOfInput(context)) {
        copies.emplace_back(Output(context, copies.size()), part);
    }
    return AsBaseline([copies] {
        for (const auto &[y, part] : copies) {
            y.copy_(part);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(SplitOperation, .golden = &SplitGolden, .baseline = &CopyOfParts)

} // namespace Mki::Test::SplitOp
