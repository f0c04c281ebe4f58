#pragma once

// Internal: looking at the elements of a call's tensors, on whichever device they are.

#include <cstdint>
#include <limits>
#include <vector>

#include "mki/launch_param.h"
#include "mki/run_info.h"

namespace Mki::Detail {

/// What a float tensor holds.
struct Survey {
    bool hasNan = false;
    bool hasInfinity = false;
    double low = std::numeric_limits<double>::infinity(); ///< Of the finite elements.
    double high = -std::numeric_limits<double>::infinity();
};

/// Reads the tensors of a call that nobody has checked yet. On a GPU it waits for the stream, and leaves alone any
/// error that the stream holds for its owner.
class ElementReader {
public:
    ElementReader(const LaunchParam &launch, const RunInfo &run)
        : device_(launch.GetTarget().device), stream_(run.stream)
    {
    }

    /// Fails while nothing can be read, as during the capture of a CUDA graph.
    Status CheckAccess() const;
    Status Check(const Tensor &tensor) const;

    /// The tensor itself, or a copy of it in `storage`.
    Result<Tensor> OnHost(const Tensor &tensor, Buffer &storage) const;
    /// `to` is a host tensor with the same dtype and dims, and any strides.
    Status Copy(const Tensor &from, const Tensor &to) const;
    Result<Survey> SurveyFloats(const Tensor &tensor) const;
    /// Row-major.
    Result<std::vector<int64_t>> ReadIntegers(const Tensor &tensor) const;
    /// The error in tensor data that a GPU has found so far.
    Status PendingError() const;

private:
    Device device_;
    Stream *stream_;
};

} // namespace Mki::Detail
