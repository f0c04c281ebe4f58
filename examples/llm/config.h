#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "asdops/params/activation.h"
#include "asdops/params/norm.h"
#include "asdops/params/rope.h"

namespace Llm {

/// The tool that quantised a Hugging Face folder, which decides how its tensors are to be read.
enum class Quantiser : uint8_t { NONE, GPTQ, GPTQ_V2, AWQ, FP8, COMPRESSED_TENSORS };

/// A model's shape, and what sets its architecture apart from the others.
struct ModelConfig {
    static constexpr int64_t kMaxExtent = int64_t{1} << 24;
    static constexpr int64_t kMaxHeadSize = 4096;

    int64_t vocabulary = 0;
    int64_t hidden = 0;
    int64_t layers = 0;
    int64_t heads = 0;
    int64_t keyHeads = 0;
    int64_t headSize = 0;
    int64_t feedForward = 0;
    int64_t positions = 0;

    bool isGpt2 = false; ///< It has learned positions, and no gate.
    bool isGguf = false;
    Quantiser quantiser = Quantiser::NONE;
    bool hasTiedHead = false;
    bool hasQkvBias = false;
    bool hasOutBias = false;
    bool hasFeedForwardBias = false;
    bool hasQkNorm = false;
    AsdOps::OpParam::Norm norm = {};
    AsdOps::OpParam::Activation activation = {};
    std::vector<double> ropeFrequencies = {}; ///< Radians a position, for each pair of a head.
    AsdOps::OpParam::Rope::Pairing ropePairing = AsdOps::OpParam::Rope::ROPE_HALVES;
    std::vector<int64_t> endTokens = {};
    std::string weightsFile = {}; ///< Empty for the usual names.

    int64_t QueryWidth() const { return heads * headSize; }
    int64_t KeyWidth() const { return keyHeads * headSize; }

    /// Refuses heads that cannot share their key heads evenly, or that rope cannot rotate.
    Mki::Status CheckHeads() const;
    /// Sets the frequencies that rope has before any scaling.
    void SetRopeBase(double theta);
};

/// Reads a GGUF file's metadata or a folder's config.json, and refuses any setting that the engine would get wrong by
/// ignoring. A folder's end tokens include those of generation_config.json.
Mki::Result<ModelConfig> ReadConfig(const std::filesystem::path &model);

} // namespace Llm
