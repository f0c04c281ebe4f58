#pragma once

// Where the rows of a sampler get their random numbers: from the optional input `rng`, or else from a seed.

#include <cstddef>
#include <cstdint>

#include "kernels/common/philox.h"
#include "mki/export.h"
#include "mki/fields.h"
#include "mki/kernel_table.h"

namespace AsdOps {

struct MKI_API RowStreams {
    int64_t seed = 0;
    int64_t rngRowStride = 0;
    int64_t rngStride = 0;

    static RowStreams Of(const Mki::LaunchParam &launch, size_t rngInput, uint32_t seed);

    /// `rng` is null if the call has none.
    MKI_HOST_DEVICE PhiloxStream OfRow(const int64_t *rng, int64_t row) const
    {
        if (rng == nullptr) {
            return {static_cast<uint64_t>(seed), 0, static_cast<uint64_t>(row)};
        }
        const int64_t *own = rng + row * rngRowStride;
        return {static_cast<uint64_t>(own[0]), static_cast<uint64_t>(own[rngStride]), 0};
    }
};
MKI_FIELDS(RowStreams, seed, rngRowStride, rngStride);

/// INVALID_ARGUMENT unless that input is absent, or has a seed and an offset for each row.
MKI_API Mki::Status ExpectRng(const Mki::LaunchParam &launch, size_t rngInput, int64_t rows);

/// The check of a sampler's family. Without `rng`, a row's stream follows from its place in the batch.
template <size_t RngInput> Mki::Verdict CheckRowStreams(const Mki::LaunchParam &launch)
{
    if (launch.GetRequired().Include(Mki::Promise::BATCH_INVARIANT) && !launch.HasInTensor(RngInput)) {
        return Mki::Verdict::Refuse("it is batchInvariant only with the input rng");
    }
    return Mki::Verdict::Accept();
}

} // namespace AsdOps
