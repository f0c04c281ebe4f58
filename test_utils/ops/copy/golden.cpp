#include <ATen/ExpandUtils.h>

#include "test_utils/ops/shared/copy_golden.h"

namespace Mki::Test::CopyOp {
using namespace CopyGoldens;
namespace {

at::Tensor Copied(const GoldenContext &context) { return Input(context, 0); }

} // namespace

MKI_EXPORT_REFERENCE(CopyOperation, .golden = &ViewGolden<Copied>, .baseline = &CopyOfView<Copied>)

} // namespace Mki::Test::CopyOp
