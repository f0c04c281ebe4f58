#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `x → y`. Combines the x of every rank of the launch's communicator, element by element, and gives each rank the
/// same bits. It takes floats, float64, int32 and int64. y may be x.
///
/// - On a CPU, 16-bit sums accumulate in float32, in the order of the ranks, and round once. Other sums are MPI's,
///   unless the call requires `repeatable` or `batchInvariant`: then they too are in the order of the ranks.
/// - On a GPU, the order and the precision of a sum are NCCL's.
/// - Integers wrap. `MAX` and `MIN` pass NaN on; between GPUs they take only integers.
struct AllReduce {
    enum ReduceType : uint8_t { REDUCE_SUM, REDUCE_MAX, REDUCE_MIN };

    int64_t ranks = 1;                  ///< The size of the communicator. One rank needs none.
    ReduceType reduceType = REDUCE_SUM; ///< The function.
};
MKI_ENUM(AllReduce::ReduceType, REDUCE_SUM, REDUCE_MAX, REDUCE_MIN);
MKI_FIELDS(AllReduce, ranks, reduceType);

} // namespace AsdOps::OpParam
