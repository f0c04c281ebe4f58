#pragma once

#include <cstdint>
#include <filesystem>
#include <random>

#include "examples/llm/engine.h"

namespace Llm {

/// A random Qwen3 checkpoint in a temporary folder. The GPU bundle cannot count on `transformers` to write one.
class TinyModel {
public:
    static constexpr int64_t kVocabulary = 50;

    explicit TinyModel(int64_t layers);
    TinyModel(const TinyModel &) = delete;
    TinyModel &operator=(const TinyModel &) = delete;
    ~TinyModel();

    const std::filesystem::path &Folder() const { return folder_; }

private:
    std::filesystem::path folder_;
};

/// Random tokens with random sampling settings.
Request RandomRequest(std::mt19937 &random, int64_t promptSize, int64_t maxTokens);

} // namespace Llm
