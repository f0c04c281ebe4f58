#include <algorithm>
#include <vector>

#include "asdops/params/embedding_backward.h"
#include "test_utils/profile.h"

namespace Mki::Test::EmbeddingBackwardOp {
namespace {

using AsdOps::OpParam::EmbeddingBackward;

// The tokens may all fall on one or two rows, as padding and segment numbers do.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape(2, source.Elements());
    const int64_t fewer = source.Magnitude(TimesIn(dims[0], 64), dims[0]);
    const bool isTableLarger = source.OneIn(2);
    const int64_t rows = isTableLarger ? dims[0] : fewer;
    const int64_t tokens = isTableLarger ? fewer : dims[0];
    const int64_t used = std::min(rows, source.OneOf<int64_t>({1, 2, rows, rows, rows, rows}));
    return {EmbeddingBackward{rows},
            {source.Dense({tokens, dims[1]}), source.Indices({tokens}, used)},
            StrCat(tokens, "x", dims[1], " into ", used < rows ? StrCat(used, " of ") : "", rows, " rows")};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 2, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(EmbeddingBackwardOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::EmbeddingBackwardOp
