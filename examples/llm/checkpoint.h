#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mki/tensor.h"

namespace Llm {

/// The tensors of a folder's safetensors files, mapped into memory.
class Checkpoint {
public:
    /// Opens `model.safetensors`, or else the files that `model.safetensors.index.json` names.
    static Mki::Result<Checkpoint> Open(const std::filesystem::path &folder);

    bool Has(const std::string &name) const { return tensors_.contains(name); }
    std::map<std::string, Mki::TensorDesc> Descs() const;
    /// A float tensor that must have those dims. Its address need not be aligned to its elements.
    Mki::Result<Mki::Tensor> Get(const std::string &name, const Mki::Dims &dims);
    /// Refuses a tensor that `Get` has not given out: the model would compute something else without it.
    Mki::Status CheckAllUsed() const;
    /// Takes the pages that were read out of resident memory. They come back when they are read again.
    void DropPages() const;

private:
    struct Entry {
        Mki::Tensor tensor;
        bool isUsed = false;
    };
    struct Unmap {
        size_t bytes;
        void operator()(std::byte *data) const;
    };

    Mki::Status Map(const std::filesystem::path &path);

    std::string folder_;
    std::vector<std::unique_ptr<std::byte, Unmap>> files_;
    std::map<std::string, Entry> tensors_;
};

} // namespace Llm
