#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mki/export.h"
#include "mki/kernel.h"
#include "mki/kernel_table.h"

namespace Mki {

/// What a shape function says about an output: everything except its strides.
struct Shape {
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    Dims dims = {};
    TensorFormat format = TENSOR_FORMAT_ND;
    int32_t groupSize = 0;
    WeightLayout layout = {};
};
using Shapes = SVector<Shape, 2>;

struct InputSpec {
    std::string_view name;
    bool isOptional = false;
    bool mayBePacked = false;
    /// The input holds indices or lengths. Random values would rarely be valid, so a recording always saves it.
    bool isIndex = false;
};

struct PagedCache;

/// What an operation's author writes.
struct OperationSpec {
    std::string_view name;
    const ParamType *param = nullptr;
    std::vector<InputSpec> inputs = {};
    bool repeatsLastInput = false; ///< Any number of further inputs may follow.
    /// Validates the call and appends its outputs. The parameter's type and enums, the arity and each descriptor are
    /// known good.
    Status (*inferShape)(const LaunchParam &, Shapes &) = nullptr;
    /// The enum parameter that picks among functions, such as `elewiseType`, and how to read it. Optional.
    std::string_view variantField = {};
    int64_t (*variantOf)(const Any &) = nullptr;
    /// The `{output, input}` pairs that may be the same view.
    std::vector<std::pair<size_t, size_t>> inPlace = {};
    /// The kernel table, in order of preference.
    std::vector<KernelRow> kernels = {};
    /// The operation exists to change those inputs of `inPlace`, so a binding writes them unless it is given outputs.
    bool updatesInPlace = false;
    /// Lets a recording keep only the pages that a call uses. It lives as long as the operation.
    const PagedCache *pagedCache = nullptr;
};

enum class DecidedBy : uint8_t { PIN, TUNING, ORDER };

/// `pin`, `tuning` or `order`.
MKI_API std::string ToString(DecidedBy decidedBy);

struct Candidate {
    const KernelRow *row = nullptr;
    bool accepted = false;
    std::string reason = {}; ///< Why it refused.
};

/// Which kernel a call gets, and why.
struct Explanation {
    Status status = {}; ///< Why there is no kernel.
    const KernelRow *chosen = nullptr;
    DecidedBy decidedBy = DecidedBy::ORDER;
    std::vector<Candidate> candidates = {}; ///< Every kernel entry in order, unless the call itself is invalid.
    std::vector<NamedValue> tiling = {};
    size_t scratchBytes = 0;
    std::vector<TensorDesc> outTensors = {};
    Dims tile = {};              ///< The one that was used, if any.
    std::string tileNote = {};   ///< Why that is not the one that was asked for.
    std::string tuningNote = {}; ///< Why a tuning record for this call did not decide.
};

struct TunedChoice;

/// Infers shapes and selects kernels. It never changes, so any number of threads may use it.
class MKI_API Operation {
public:
    /// `pins` apply to calls that have no pin of their own: the first of those kernels that accepts the call is chosen.
    explicit Operation(OperationSpec spec, std::vector<std::string> pins = {});
    Operation(const Operation &) = delete;
    Operation &operator=(const Operation &) = delete;

    std::string_view GetName() const { return spec_.name; }
    const OperationSpec &GetSpec() const { return spec_; }
    bool AllowsInPlace(size_t output, size_t input) const;

    /// Validates the inputs and sets each output's dtype, dims and format, adding the outputs that are missing.
    /// An output keeps its strides if its dims were already right.
    Status InferShape(LaunchParam &launch) const;
    /// Like `InferShape`, but the outputs must be right already.
    Status Validate(const LaunchParam &launch) const;

    /// The pinned kernel, else the tuned one, else the first that accepts the call; not yet planned. If it is null,
    /// `Explain` says why.
    std::unique_ptr<Kernel> GetBestKernel(const LaunchParam &launch) const;
    /// Null if there is none of that name, in any letter case.
    std::unique_ptr<Kernel> GetKernelByName(std::string_view name) const;
    /// The kernel entry of that name, or NOT_FOUND with the nearest valid one.
    Result<const KernelRow *> FindKernel(std::string_view name) const;
    /// `GetBestKernel` and `Kernel::Init` in one step, with the reason if either fails.
    Result<std::unique_ptr<Kernel>> Plan(const LaunchParam &launch) const;
    /// Infers the outputs and plans the call, reporting each entry's verdict. It needs no memory and no device.
    Explanation Explain(LaunchParam launch) const;

private:
    friend class Kernel;

    Status InferOutputs(const LaunchParam &launch, Shapes &shapes) const;
    Status CheckInputs(const LaunchParam &launch) const;
    // These take valid calls only.
    bool Accepts(const KernelRow &row, const LaunchParam &launch, int64_t variant, std::string *reason) const;
    Status CheckRow(const KernelRow &row, const LaunchParam &launch) const;
    int64_t VariantOf(const LaunchParam &launch) const;
    std::span<const std::string> PinsFor(const LaunchParam &launch) const;
    Result<const KernelRow *> Select(const LaunchParam &launch) const;
    Result<const KernelRow *> SelectPinned(const LaunchParam &launch) const;
    const KernelRow *FirstAccepting(const LaunchParam &launch) const;
    Result<TunedChoice> SelectTuned(const LaunchParam &launch, std::string *note) const;
    Status DescribeRefusals(const LaunchParam &launch) const;

    OperationSpec spec_;
    std::vector<std::string> pins_;
    std::vector<int64_t> variants_; // each entry's variant, packed so that selection skips other variants quickly
};

} // namespace Mki
