#pragma once

// What AllReduce, AllGather, ReduceScatter and Broadcast share: all but their shapes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/common/scratch.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/comm/transport.h"
#include "mki/operation.h"

namespace AsdOps::Collective {
using namespace Copy;

using Mki::Detail::Exchange;
using Mki::Detail::Pattern;
using Mki::Detail::ReduceType;

/// The parameters of any of the four.
struct CollectiveCall {
    static constexpr int64_t kMaxRanks = 65536;

    Pattern pattern = Pattern::ALL_REDUCE;
    int64_t ranks = 1;
    ReduceType reduceType = ReduceType::REDUCE_SUM;
    int64_t root = 0;
    int64_t axis = 0;

    /// Nothing for the parameters of another operation.
    static std::optional<CollectiveCall> Of(const Mki::Any &param);
    bool Combines() const { return pattern == Pattern::ALL_REDUCE || pattern == Pattern::REDUCE_SCATTER; }
};

/// `InferShape` calls this to refuse invalid parameters and sizes that overflow.
Mki::Status CheckCollective(const Mki::LaunchParam &launch);
/// The whole `InferShape` of an operation whose y is like its x.
Mki::Status InferShapeOfInput(const Mki::LaunchParam &launch, Mki::Shapes &shapes);

/// Transports take the ranks' parts one after another, with no gaps. A tensor that lies otherwise goes through the
/// scratch.
struct Staging {
    bool isNeeded = false;
    int64_t parts = 1;
    int64_t partStride = 0; ///< Elements from one part to the next, in the tensor.
    int64_t scratchStart = 0;
};
MKI_FIELDS(Staging, isNeeded, parts, partStride, scratchStart);

struct CollectiveTiling {
    int64_t ranks = 1;
    Exchange exchange = {};
    Staging input = {};
    Staging output = {};
    /// The ordered family holds this many terms of each rank at a time, at this place in the scratch.
    int64_t roundElements = 0;
    int64_t scratchStart = 0;
};
MKI_FIELDS(CollectiveTiling, ranks, exchange, input, output, roundElements, scratchStart);

/// The plan's state, if it stages anything: the copy of one part into the scratch, and of one part out of it.
struct StagingCopies {
    CopyTiling input;
    CopyTiling output;
};

/// The kernel table of an operation that moves data: `<stem>Kernel`.
std::vector<Mki::KernelRow> MovingKernels(std::string_view stem);
/// The kernel table of one that combines it: `<stem>Kernel`, in which the transport does, and `<stem>OrderedKernel`.
std::vector<Mki::KernelRow> CombiningKernels(std::string_view stem);

Mki::Status ExchangeOnCpu(const Mki::KernelArgs &args);
Mki::Status ExchangeOnCuda(const Mki::KernelArgs &args);
Mki::Status CombineInOrderOnCpu(const Mki::KernelArgs &args);

/// Combines `rows` rows of `count` elements, which lie one after another, from the first to the last.
using FoldFunction = void (*)(std::byte *to, const std::byte *terms, int64_t rows, int64_t count);
FoldFunction FindFold(Mki::TensorDType dtype, ReduceType type);

} // namespace AsdOps::Collective
