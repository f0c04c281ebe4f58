#pragma once

#include <cstdint>
#include <optional>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `grad [..., H], indices [...] → [numWeights, H]`. The gradient of an embedding table: row r is the sum of the rows
/// of grad whose index is r, and zeros if there are none.
///
/// grad is a float or float64, and indices are int32 or int64. Rows are added in the order of their positions, in
/// float32 or wider, and rounded once. An index outside the table is `OUT_OF_RANGE`, and adds to no row.
struct EmbeddingBackward {
    int64_t numWeights = 0;                 ///< The rows of the table.
    std::optional<int64_t> paddingIdx = {}; ///< A row, from 0 to `numWeights` − 1, that gets zeros.
    bool scaleGradByFreq = false;           ///< Whether each sum is divided by the number of its terms.
};
MKI_FIELDS(EmbeddingBackward, numWeights, paddingIdx, scaleGradByFreq);

} // namespace AsdOps::OpParam
