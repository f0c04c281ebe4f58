#pragma once

#include "test_utils/sample.h"

namespace Mki::Test::WeightSamples {

inline int32_t DrawGroupSize(SampleSource &source) { return source.OneOf({32, 32, 64, 96, 128}); }

} // namespace Mki::Test::WeightSamples
