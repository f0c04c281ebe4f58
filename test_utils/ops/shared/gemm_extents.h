#pragma once

#include <algorithm>

#include "test_utils/sample.h"

namespace Mki::Test {

/// M, N and K for a pipelined GEMM. Rows of 16 bytes, which take its quick path, are as likely as others. With real
/// sizes, a wide product fills a GPU by itself and wraps around every stage, and a narrow one is split along K.
inline Dims DrawGemmExtents(SampleSource &source, int64_t maxRows)
{
    const bool isReal = source.WantsRealSizes();
    const int64_t rows = source.Integer(1, std::min(source.OneOf<int64_t>({16, 64, isReal ? maxRows : 140}), maxRows));
    Dims extents = {rows, isReal ? source.OneOf({576, 1024, 4096, 20480}) : source.Integer(1, 140),
                    isReal ? source.OneOf({576, 1536, 4096}) : source.Integer(1, 400)};
    const bool isAligned = source.OneIn(2);
    for (int64_t &extent : std::span(extents.begin() + 1, 2)) {
        extent = isAligned ? (extent + 7) / 8 * 8 : extent + source.Integer(0, 1);
    }
    return extents;
}

} // namespace Mki::Test
