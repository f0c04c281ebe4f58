#pragma once

// Internal: a live call on its way to becoming a case file.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mki/operation.h"
#include "mki/paged_cache.h"
#include "op_desc/case.h"
#include "op_desc/recording/elements.h"

namespace Mki::Detail {

enum class Capture : uint8_t {
    INDICES, ///< A call is rarely valid with other indices and lengths, so those are always kept.
    INPUTS,
    INPUTS_AND_OUTPUTS,
};

/// The call may be invalid. Whatever cannot be read is left out, and the case then says so.
class CapturedCall {
public:
    CapturedCall(const Operation &operation, const LaunchParam &launch, const RunInfo &run, Capture capture);

    /// What the tensor file will take.
    uint64_t DataBytes() const;
    /// Leaves out every tensor that would be in that file.
    void LeaveOutData(std::string_view reason);
    bool IsComplete() const { return described_.incomplete.empty(); }

    /// These three copy what has not been copied yet.
    void TakeOverwrittenInputs();
    void TakeInputs();
    void TakeOutputs();

    /// Writes `stem`.json, after the tensors that it refers to. `seen` becomes its member `recorded`.
    Status Save(const std::filesystem::path &folder, const std::string &stem, Json::Object seen);

private:
    // A tensor of the file.
    struct Part {
        const Tensor *live;
        std::optional<size_t> input; // none for an output
        std::string key;
        TensorSpec spec;
        bool isPaged = false;
        bool isLeftOut = false;
        std::optional<OwnedTensor> copy = {};
    };

    void SelectPages(const Operation &operation);
    void AddInput(size_t index, bool keepsElements);
    void AddOutput(size_t index, Capture capture);
    TensorSpec SpecOf(const Tensor &live, bool isPaged) const;
    TensorSource StandInFor(const Tensor &live, bool isPaged) const;
    Result<std::vector<int64_t>> IntegersOf(size_t input) const;
    Status Fill(const Part &part, const Tensor &copy) const;
    void Take(Part &part);
    void MarkIncomplete(std::string_view reason);

    const LaunchParam &launch_;
    ElementReader reader_;
    const PagedCache *paged_ = nullptr; // null unless `selection_` holds
    PageSelection selection_;
    Case described_;
    std::vector<Part> parts_;
};

/// The `{output, input}` pairs of a call that start at the same address and have the same dims.
std::vector<std::pair<size_t, size_t>> InPlacePairs(const LaunchParam &launch);
/// Whether an output starts where that input does. One output may overwrite several inputs.
bool IsOverwritten(const LaunchParam &launch, const Tensor &input);

} // namespace Mki::Detail
