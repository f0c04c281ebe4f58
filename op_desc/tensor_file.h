#pragma once

// Tensors in .npy, .safetensors, .gguf and raw .bin files.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "mki/export.h"
#include "mki/tensor.h"
#include "op_desc/files.h"

namespace Mki {

/// Where a tensor lies in a file, and how it is stored there. The file is known to be long enough.
struct StoredTensor {
    std::filesystem::path path;
    TensorDesc desc = {}; ///< With strides if the file is in Fortran order.
    uint64_t byteOffset = 0;
    bool isBigEndian = false;
    /// For a quantised tensor of a GGUF file, the weight that it holds. `desc` then describes the bytes of its rows.
    TensorDesc quantised = {};
};

/// Reads the header of a NumPy file, of version 1 to 3.
MKI_API Result<StoredTensor> FindInNpy(const std::filesystem::path &path);
/// Reads the header. `key` may be empty if the file has one tensor.
MKI_API Result<StoredTensor> FindInSafetensors(const std::filesystem::path &path, std::string_view key);
/// Reads the header, and gives every tensor by its name.
MKI_API Result<std::map<std::string, StoredTensor>> ListSafetensors(const std::filesystem::path &path);
/// The same as `FindInSafetensors`, for a GGUF file. op_desc/gguf.h reads the rest of one.
MKI_API Result<StoredTensor> FindInGguf(const std::filesystem::path &path, std::string_view key);
/// Takes the whole file for a row of little-endian elements.
MKI_API Result<StoredTensor> FindInBin(const std::filesystem::path &path, TensorDType dtype);
/// Chooses among those four by the file's extension. `dtype` matters for .bin alone.
MKI_API Result<StoredTensor> FindInFile(const std::filesystem::path &path, std::string_view key, TensorDType dtype);

/// Reads the elements, row-major and in this machine's byte order, into the `desc.ByteSize()` bytes at `to`.
MKI_API Status ReadElements(const StoredTensor &stored, std::byte *to);

struct NamedTensor {
    std::string name;
    Tensor tensor; ///< In host memory, with any strides.
};

MKI_API Status WriteSafetensors(const std::filesystem::path &path, std::span<const NamedTensor> tensors,
                                Readers readers = Readers::BY_UMASK);

} // namespace Mki
