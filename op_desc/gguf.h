#pragma once

// GGUF files, in which llama.cpp's models come: versions 2 and 3, in one part or several.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "op_desc/json.h"
#include "op_desc/tensor_file.h"

namespace Mki {

/// The header of a file. `ReadElements` reads a tensor, and ImportWeight takes a quantised one.
struct MKI_API GgufFile {
    // The limits of each part. A header past one is RESOURCE_EXHAUSTED.
    static constexpr uint64_t kMaxHeaderBytes = uint64_t{256} << 20;
    static constexpr uint64_t kMaxValues = uint64_t{1} << 22; ///< In all metadata, with the elements of arrays.
    static constexpr uint64_t kMaxTensors = uint64_t{1} << 16;
    static constexpr int kMaxNesting = 8; ///< Of arrays.

    std::filesystem::path path; ///< Of the first part, which has the metadata.
    std::map<std::string, Json, std::less<>> metadata = {};
    /// Dims are in our order, the reverse of the file's. A tensor of a type that mki lacks has an error that says so.
    std::map<std::string, Result<StoredTensor>, std::less<>> tensors = {};

    /// Any part of a split file stands for all. Every tensor is known to lie within its part, apart from the others.
    static Result<GgufFile> Read(const std::filesystem::path &path);

    // A key without a fallback is required. Errors name the file and the key.
    Result<int64_t> Integer(std::string_view key, int64_t min, int64_t max, std::optional<int64_t> fallback = {}) const;
    Result<double> Number(std::string_view key, double min, double max, std::optional<double> fallback = {}) const;
    Result<std::string> Text(std::string_view key, std::optional<std::string> fallback = {}) const;
};

} // namespace Mki
