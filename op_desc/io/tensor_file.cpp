#include "op_desc/tensor_file.h"

#include <algorithm>
#include <bit>

#include "mki/memory.h"
#include "op_desc/files.h"
#include "op_desc/host_copy.h"

namespace Mki {

static_assert(std::endian::native == std::endian::little, "tensor files are read and written as they lie in memory");

Result<StoredTensor> FindInBin(const std::filesystem::path &path, TensorDType dtype)
{
    MKI_ASSIGN_OR_RETURN(const uint64_t bytes, FileSize(path));
    const int64_t width = ElementSize(dtype);
    if (width == 0) {
        return InvalidArgument(path.string(), ": a .bin file needs a dtype");
    }
    if (bytes % width != 0) {
        return InvalidArgument(path.string(), ": its ", bytes, " bytes are no whole number of ", dtype, " elements");
    }
    return StoredTensor{path, {.dtype = dtype, .dims = {static_cast<int64_t>(bytes / width)}}};
}

Result<StoredTensor> FindInFile(const std::filesystem::path &path, std::string_view key, TensorDType dtype)
{
    if (HasExtension(path, ".safetensors")) {
        return FindInSafetensors(path, key);
    }
    if (HasExtension(path, ".gguf")) {
        return FindInGguf(path, key);
    }
    if (!HasExtension(path, ".npy") && !HasExtension(path, ".bin")) {
        return InvalidArgument(path.string(), ": the name must end in .npy, .safetensors, .gguf or .bin");
    }
    if (!key.empty()) {
        return InvalidArgument(path.string(), ": only a .safetensors or .gguf file takes a key");
    }
    return HasExtension(path, ".npy") ? FindInNpy(path) : FindInBin(path, dtype);
}

Status ReadElements(const StoredTensor &stored, std::byte *to)
{
    const std::span elements(to, stored.desc.ByteSize());
    if (stored.desc.IsContiguous()) {
        MKI_RETURN_IF_ERROR(ReadFilePart(stored.path, stored.byteOffset, elements));
    } else {
        MKI_ASSIGN_OR_RETURN(const Buffer raw, Buffer::Allocate(elements.size()));
        MKI_RETURN_IF_ERROR(ReadFilePart(stored.path, stored.byteOffset, {raw.Data(), raw.Size()}));
        CopyElements({{.dtype = stored.desc.dtype, .dims = stored.desc.dims}, to}, {stored.desc, raw.Data()});
    }
    const auto width = static_cast<size_t>(ElementSize(stored.desc.dtype));
    for (size_t start = 0; stored.isBigEndian && start < elements.size(); start += width) {
        std::ranges::reverse(elements.subspan(start, width));
    }
    if (stored.desc.dtype == TENSOR_DTYPE_BOOL) {
        const auto bad = std::ranges::find_if(elements, [](std::byte byte) { return byte > std::byte{1}; });
        if (bad != elements.end()) {
            return InvalidArgument(stored.path.string(), ": element ", bad - elements.begin(), " is ",
                                   static_cast<int>(*bad), ", which bool cannot hold");
        }
    }
    return {};
}

} // namespace Mki
