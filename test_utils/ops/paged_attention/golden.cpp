#include <ATen/TensorOperators.h>

#include "test_utils/ops/shared/attention_golden.h"

namespace Mki::Test::PagedAttentionOp {
using namespace AttentionGoldens;

MKI_EXPORT_REFERENCE(PagedAttentionOperation, .golden = &AttentionGolden, .baseline = &Sdpa)

} // namespace Mki::Test::PagedAttentionOp
