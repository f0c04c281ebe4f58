#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "examples/llm/uploader.h"
#include "examples/llm/weights.h"

namespace Llm {

/// A module of the checkpoint, such as `q_proj`, the width of its output, and the columns that this rank computes.
struct Part {
    std::string name;
    int64_t outputs = 0;
    Range own = {0, outputs};
};

/// Modules that read the same input.
struct LinearSource {
    std::vector<Part> parts;
    int64_t inputs = 0;
    bool hasBias = false;
    /// With these the result is a partial sum, to which only the first rank adds the bias.
    std::optional<Range> ownInputs = {};
    bool isTransposed = false; ///< Whether floats are stored as `[inputs, outputs]`.
    bool keepsFloats = false;  ///< Whether `--weights` leaves it alone, since it is small and its errors weigh much.
};

/// Turns modules of floats or of any quantised kind into packed weights.
class MatrixLoader {
public:
    MatrixLoader(const ModelConfig &config, const WeightOptions &options, Weights &weights, Uploader &uploader)
        : config_(config), options_(options), weights_(weights), checkpoint_(weights.checkpoint), uploader_(uploader)
    {
    }

    /// The parts become one matrix where their formats allow, so that one call does for all.
    Mki::Result<Projection> Load(const LinearSource &source);
    /// The same for each of this rank's experts, stacked along a first axis. The parts are named as in `ExpertNames`.
    Mki::Result<Projection> LoadExperts(const LinearSource &source);

private:
    Mki::Status AddFloats(const LinearSource &source, std::span<const Part> parts, Range read, Projection &projection);
    Mki::Status AddQuantised(std::span<const Part> parts, int64_t inputs, Range read, Projection &projection);
    Mki::Status AddBiases(const std::vector<Part> &parts, bool isAdded, Projection &projection);
    Mki::Result<std::string> NameOfExpert(std::string pattern, int64_t expert);

    const ModelConfig &config_;
    const WeightOptions &options_;
    Weights &weights_;
    Checkpoint &checkpoint_;
    Uploader &uploader_;
};

} // namespace Llm
