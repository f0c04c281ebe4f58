#include <ATen/TensorOperators.h>

#include "test_utils/ops/shared/attention_golden.h"

namespace Mki::Test::RaggedAttentionOp {
using namespace AttentionGoldens;

MKI_EXPORT_REFERENCE(RaggedAttentionOperation, .golden = &AttentionGolden, .baseline = &Sdpa)

} // namespace Mki::Test::RaggedAttentionOp
