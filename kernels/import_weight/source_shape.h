#pragma once

#include "asdops/params/import_weight.h"
#include "mki/launch_param.h"

namespace AsdOps::ImportWeightOp {

enum Input : uint8_t { CODES, SCALES, ZEROS };

/// What a call's inputs stand for.
struct SourceShape {
    Mki::TensorDesc packed = {};
    int64_t termsPerScale = 0; ///< Of a source with an input of scales.
    int64_t rowsPerScale = 1;
};

/// Checks that the inputs fit the source and each other.
Mki::Result<SourceShape> ShapeOfSource(const Mki::LaunchParam &launch);

/// GPTQ and AWQ store their tensors with N as the last axis.
constexpr bool IsTransposed(OpParam::ImportWeight::Source source)
{
    using enum OpParam::ImportWeight::Source;
    return source == SOURCE_GPTQ || source == SOURCE_GPTQ_V2 || source == SOURCE_AWQ;
}

} // namespace AsdOps::ImportWeightOp
