#include <ATen/TensorOperators.h>

#include "test_utils/ops/shared/attention_golden.h"

namespace Mki::Test::AttentionOp {
using namespace AttentionGoldens;

MKI_EXPORT_REFERENCE(AttentionOperation, .golden = &AttentionGolden, .baseline = &Sdpa)

} // namespace Mki::Test::AttentionOp
