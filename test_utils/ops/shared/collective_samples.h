#pragma once

#include "test_utils/sample.h"

namespace Mki::Test::CollectiveSamples {

/// The first axis is a batch, unless the ranks' parts lie along it.
inline Sample WithBatch(Sample sample, size_t axisOfParts)
{
    return axisOfParts != 0 ? sample.BatchOnFirstAxis() : sample;
}

} // namespace Mki::Test::CollectiveSamples
