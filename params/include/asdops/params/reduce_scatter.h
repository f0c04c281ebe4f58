#pragma once

#include <cstdint>

#include "asdops/params/all_reduce.h"

namespace AsdOps::OpParam {

/// `x → y`. Combines the x of every rank of the launch's communicator as AllReduce does, cuts the result along an axis
/// into one equal part for each rank, and gives rank r part r.
struct ReduceScatter {
    int64_t ranks = 1;                                        ///< The size of the communicator. One rank needs none.
    AllReduce::ReduceType reduceType = AllReduce::REDUCE_SUM; ///< The function.
    int64_t axis = 0; ///< Its extent is a multiple of `ranks`. A negative one counts from the end.
};
MKI_FIELDS(ReduceScatter, ranks, reduceType, axis);

} // namespace AsdOps::OpParam
