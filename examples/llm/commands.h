#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "examples/llm/engine.h"

namespace Llm {

inline constexpr const char *kNotFinite = "the logits are not finite: the weights hold NaN, or --dtype is too narrow";
inline constexpr const char *kAllForbidden =
    "logitBias and allowedTokens forbid every token, or a penalty is too large, or ";

/// Writes the logits after each of `ids` to a safetensors file. The ids are `batch` sequences of one length.
Mki::Status WriteLogits(EngineOptions options, const std::vector<int64_t> &ids, int64_t batch,
                        const std::filesystem::path &out);

/// Serves the JSON lines of standard input until it ends, and gives the number of requests that failed.
Mki::Result<int64_t> Generate(const EngineOptions &options);

struct BenchOptions {
    int64_t prompt = 128;
    int64_t generate = 32;
    int64_t batch = 1;
    int64_t repeats = 3;
    bool json = false;
};

/// Times a batch of equal requests, and prints the speed of all together.
Mki::Status Bench(EngineOptions options, const BenchOptions &bench);

} // namespace Llm
