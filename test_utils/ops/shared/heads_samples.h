#pragma once

#include "test_utils/sample.h"

namespace Mki::Test::HeadsSamples {

/// [T, H, D]. Many tiny heads take long on an emulated GPU, and show nothing that a few hundred do not.
inline Dims DrawHeads(SampleSource &source)
{
    constexpr int64_t kMaxHeads = 400;
    Dims dims = source.Shape(3);
    while (dims[0] * dims[1] > kMaxHeads) {
        (dims[1] > 3 ? dims[1] : dims[0]) /= 2;
        dims[2] = 2 * dims[2] + source.Integer(0, 1);
    }
    return dims;
}

} // namespace Mki::Test::HeadsSamples
