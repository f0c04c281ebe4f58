#pragma once

#include <cstdint>

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `codes, scales?, zeros? → packed float32 [N, K]`. Rearranges a weight that is already quantised, without loss, for
/// Linear and Gather. If every input has a leading axis of experts, the result is `[E, N, K]`. K and the group size
/// follow from the inputs' dims. The result is laid out as PackWeight's is, and is no more fit for storing.
///
/// | `source` | codes | scales | zeros |
/// |---|---|---|---|
/// | A GGUF type, from `Q8_0` to `MXFP4` | uint8 [N, bytes of a row], as in the file | | |
/// | `MXFP4`, as Hugging Face stores it | uint8 [N, K / 2] | E8M0 as uint8 [N, K / 32] | |
/// | `INT8` | int8 [N, K] | float [N, G] | Optional: integer [N, G], by default 0 |
/// | `INT4` | uint8 [N, K / 2] | float [N, G] | Optional: integer [N, G], by default 8 |
/// | `FP8` | E4M3, or uint8, [N, K] | float [1, 1], [N, 1] or [⌈N / 128⌉, ⌈K / 128⌉] | |
/// | `GPTQ`, `GPTQ_V2` | `qweight`: int32 [K / 8, N] | float [G, N] | `qzeros`: int32 [G, N / 8] |
/// | `AWQ` | `qweight`: int32 [K, N / 8] | float [G, N] | `qzeros`: int32 [G, N / 8] |
///
/// - A byte with two codes has the first in its low half. An integer weight is scale × (code − zero).
/// - G is 1, or divides K into groups of a multiple of 32.
/// - GPTQ and AWQ have 4 bits. `GPTQ` stores its zeros less one, and `GPTQ_V2` as they are. The groups must be in
///   order, which a checkpoint with `desc_act` does not promise.
/// - A zero outside the range of the codes is `OUT_OF_RANGE`, and makes its group NaN.
struct ImportWeight {
    enum Source : uint8_t {
        SOURCE_UNDEFINED,
        SOURCE_Q8_0,
        SOURCE_Q4_0,
        SOURCE_Q4_1,
        SOURCE_Q5_0,
        SOURCE_Q5_1,
        SOURCE_Q4_K,
        SOURCE_Q5_K,
        SOURCE_Q6_K,
        SOURCE_IQ4_NL,
        SOURCE_IQ4_XS,
        SOURCE_MXFP4,
        SOURCE_INT8,
        SOURCE_INT4,
        SOURCE_FP8,
        SOURCE_GPTQ,
        SOURCE_GPTQ_V2,
        SOURCE_AWQ
    };

    Source source = SOURCE_UNDEFINED; ///< How the inputs hold the weight. It must be set.
};
MKI_ENUM(ImportWeight::Source, SOURCE_UNDEFINED, SOURCE_Q8_0, SOURCE_Q4_0, SOURCE_Q4_1, SOURCE_Q5_0, SOURCE_Q5_1,
         SOURCE_Q4_K, SOURCE_Q5_K, SOURCE_Q6_K, SOURCE_IQ4_NL, SOURCE_IQ4_XS, SOURCE_MXFP4, SOURCE_INT8, SOURCE_INT4,
         SOURCE_FP8, SOURCE_GPTQ, SOURCE_GPTQ_V2, SOURCE_AWQ);
MKI_FIELDS(ImportWeight, source);

} // namespace AsdOps::OpParam
