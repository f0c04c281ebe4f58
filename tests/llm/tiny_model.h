#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string_view>

#include "examples/llm/engine.h"

namespace Llm {

/// A random checkpoint in a temporary folder. The GPU bundle cannot count on `transformers` to write one.
class TinyModel {
public:
    static constexpr int64_t kVocabulary = 50;

    static constexpr std::array<std::string_view, 3> kTypes = {"qwen3", "qwen3_moe", "qwen3_5_text"};

    explicit TinyModel(int64_t layers, std::string_view type = kTypes[0]);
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
