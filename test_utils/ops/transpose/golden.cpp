#include <ATen/ExpandUtils.h>

#include <numeric>
#include <vector>

#include "asdops/params/transpose.h"
#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::TransposeOp {
using namespace CopyGoldens;
namespace {

at::Tensor Transposed(const GoldenContext &context)
{
    const at::Tensor x = Input(context, 0);
    std::vector<int64_t> reversed(x.dim());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Dims &perm = context.opDesc.specificParam.Get<AsdOps::OpParam::Transpose>().perm;
    return x.permute(perm.empty() ? at::IntArrayRef(reversed) : ListOf(perm));
}

} // namespace

MKI_EXPORT_REFERENCE(TransposeOperation, .golden = &ViewGolden<Transposed>, .baseline = &CopyOfView<Transposed>)

} // namespace Mki::Test::TransposeOp
