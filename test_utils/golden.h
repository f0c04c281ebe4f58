#pragma once

#include <functional>
#include <string>

#include "mki/export.h"
#include "mki/operation.h"
#include "test_utils/compare.h"

namespace Mki::Test {

/// An operation and its parameters.
struct UtOpDesc {
    std::string opName = {};
    Any specificParam = {};
};

/// A call that has run, with all its tensors in host memory.
struct MKI_API GoldenContext {
    UtOpDesc opDesc = {};
    SVector<Tensor> hostInTensors = {}; ///< As they were before the call, also if it worked in place.
    SVector<Tensor> hostOutTensors = {};
    ErrorCode dataError = ErrorCode::OK; ///< The kind of error that the kernel found in tensor data.
    ToleranceOverride tolerance = {};

    /// Takes the parameters and the tensors of `launch`.
    static GoldenContext Of(const Operation &operation, const LaunchParam &launch);

    /// For goldens: compares an output, within the operation's default tolerance or its override.
    Status ExpectOutput(size_t index, const Tensor &expected, const Tensor &magnitudes = {}) const;
    /// For goldens: CHECK_FAILED unless the kernel reported `kind` exactly if the data is bad.
    Status ExpectDataError(bool isDataBad, ErrorCode kind) const;
};

/// Decides whether a call's outputs are right.
using GoldenFunction = std::function<Status(const GoldenContext &)>;

} // namespace Mki::Test
