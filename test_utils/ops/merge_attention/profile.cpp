#include <vector>

#include "asdops/params/merge_attention.h"
#include "test_utils/profile.h"

namespace Mki::Test::MergeAttentionOp {
namespace {

DrawnCall DrawWorkload(ShapeSource &source)
{
    const int64_t parts = source.OneOf({2, 2, 4, 8});
    const int64_t heads = source.OneOf({8, 12, 32});
    const int64_t size = source.OneOf({64, 128});
    const TensorSpec y = source.Dense({parts, TimesIn(source.Elements(), parts * heads * size), heads, size});
    const TensorSpec lse = {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {parts, y.desc.dims[1], heads}},
                            RandomSource{0.0, 8.0}};
    return {AsdOps::OpParam::MergeAttention(), {y, lse}, Describe(y)};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(MergeAttentionOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::MergeAttentionOp
