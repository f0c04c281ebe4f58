#pragma once

#include <array>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "examples/llm/config.h"
#include "mki/tensor.h"
#include "op_desc/tensor_file.h"

namespace Llm {

/// A tensor in one of a checkpoint's files, or a part of one whose rows have no gaps.
struct Stored {
    size_t file = 0;
    uint64_t byteOffset = 0;
    Mki::TensorDesc desc = {};
    Mki::TensorFormat ggufType = Mki::TENSOR_FORMAT_ND; ///< Where `desc` describes the bytes of quantised rows.

    /// `count` slices along an axis: every `step`-th, from `start` on.
    Stored Slices(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;
};

/// The tensors of a GGUF file, or of a folder's safetensors files. They are read and never mapped, since someone may
/// write over a file.
class Checkpoint {
public:
    /// In a folder it opens the file that the config names, or `model.safetensors`, or the shards of
    /// `model.safetensors.index.json`.
    static Mki::Result<Checkpoint> Open(const std::filesystem::path &model, const ModelConfig &config);

    bool Has(const std::string &name) const { return tensors_.contains(name); }
    std::map<std::string, Mki::TensorDesc> Descs() const;
    /// A float tensor that must have those dims.
    Mki::Result<Stored> Get(const std::string &name, const Mki::Dims &dims);
    /// A tensor of any dtype and dims.
    Mki::Result<Stored> GetAny(const std::string &name);
    /// The dtype of a tensor, which is undefined if there is none.
    Mki::TensorDType DtypeOf(const std::string &name) const;
    /// The error for a tensor, as `model: the tensor NAME problem`.
    Mki::Status Refuse(const std::string &name, std::string_view problem) const;
    /// Copies its elements to host memory, row-major.
    Mki::Status Read(const Stored &stored, std::byte *to) const;
    /// Of every tensor's name, shape and bytes, however they are spread over files.
    Mki::Result<uint64_t> Digest() const;

    /// Gives one expert's part of a module that has them all along its first axis a module of its own, and returns its
    /// name.
    Mki::Result<std::string> SelectExpert(const std::string &module, int64_t expert, int64_t experts);
    /// Counts the tensors whose names start so as used.
    void Skip(const std::string &prefix);
    /// Refuses a tensor that `Get` has not given out: the model would compute something else without it.
    Mki::Status CheckAllUsed() const;
    /// Refuses files that were written to since `Open`.
    Mki::Status CheckUnchanged() const;
    /// The error for a file that no longer holds what it did.
    Mki::Status Changed(size_t file) const;

private:
    struct Entry {
        Stored stored;
        bool isUsed = false;
    };
    struct File {
        std::filesystem::path path;
        std::shared_ptr<std::FILE> stream;
        std::array<int64_t, 4> stampAtOpen = {};
    };

    Mki::Status AddFile(const std::filesystem::path &path);
    Mki::Status AddTensor(const std::string &name, const Mki::StoredTensor &place);
    Mki::Status AddGguf(const std::filesystem::path &path);

    std::string model_;
    std::vector<File> files_;
    std::map<std::string, Entry> tensors_;
};

/// An embedding table that stays in its file, of which a step reads a few rows. Each is checked against the checksum
/// that it had at the start, so a file that changes gives the old numbers or an error.
class RowsInFile {
public:
    static Mki::Result<RowsInFile> Of(const Checkpoint &checkpoint, const Stored &table);

    Mki::Status Read(const Checkpoint &checkpoint, int64_t row, std::byte *to) const;

private:
    Stored table_;
    std::vector<size_t> checksums_;
};

} // namespace Llm
