#include "examples/llm/checkpoint.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "examples/llm/json_fields.h"
#include "op_desc/files.h"
#include "op_desc/tensor_file.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Fs = std::filesystem;

Result<std::set<std::string>> FileNames(const Fs::path &folder)
{
    const Fs::path index = folder / "model.safetensors.index.json";
    if (FileSize(folder / "model.safetensors").Ok() || !FileSize(index).Ok()) {
        return std::set<std::string>{"model.safetensors"};
    }
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, ReadJsonFile(index));
    const Json *weightMap = document.Root().Find("weight_map");
    const auto *members = weightMap != nullptr ? weightMap->GetIf<Json::Object>() : nullptr;
    if (members == nullptr) {
        return InvalidArgument(index.string(), ": it needs an object called weight_map");
    }
    std::set<std::string> names;
    for (const JsonMember &member : *members) {
        const auto *name = member.value.GetIf<std::string>();
        if (name == nullptr || name->find('/') != std::string::npos || name->find('\0') != std::string::npos) {
            return InvalidArgument(document.Place(member.offset), ": ", member.key,
                                   " needs the name of a file in the same folder");
        }
        names.insert(*name);
    }
    return names;
}

// Older checkpoints carry causal masks and rope frequencies, which follow from the config.
bool IsDerived(const std::string &name)
{
    return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
           name.ends_with(".rotary_emb.inv_freq");
}

} // namespace

void Checkpoint::Unmap::operator()(std::byte *data) const { munmap(data, bytes); }

Result<Checkpoint> Checkpoint::Open(const Fs::path &folder)
{
    Checkpoint checkpoint;
    checkpoint.folder_ = folder.string();
    MKI_ASSIGN_OR_RETURN(const std::set<std::string> names, FileNames(folder));
    for (const std::string &name : names) {
        MKI_RETURN_IF_ERROR(checkpoint.Map(folder / name));
    }
    return checkpoint;
}

Status Checkpoint::Map(const Fs::path &path)
{
    MKI_ASSIGN_OR_RETURN(const auto stored, ListSafetensors(path));
    MKI_ASSIGN_OR_RETURN(const size_t bytes, FileSize(path));
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    void *data = file < 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    const std::error_code error(errno, std::generic_category());
    close(file);
    if (data == MAP_FAILED) {
        return InvalidArgument(path.string(), ": cannot map it: ", error.message());
    }
    std::byte *start = files_.emplace_back(static_cast<std::byte *>(data), Unmap{bytes}).get();
    for (const auto &[name, place] : stored) {
        const Tensor tensor = {place.desc, start + place.byteOffset, place.desc.ByteSize()};
        if (!tensors_.emplace(name, Entry{tensor, IsDerived(name)}).second) {
            return InvalidArgument(path.string(), ": the tensor ", name, " is in another file too");
        }
    }
    return {};
}

Result<Tensor> Checkpoint::Get(const std::string &name, const Dims &dims)
{
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) {
        return Fail(ErrorCode::NOT_FOUND, folder_, ": the tensor ", name, " is missing");
    }
    const TensorDesc &desc = found->second.tensor.desc;
    if (desc.dims != dims || !kFloatDtypes.Contains(desc.dtype)) {
        return InvalidArgument(folder_, ": the tensor ", name, " is ", desc, ", but config.json calls for ", dims,
                               " of ", kFloatDtypes);
    }
    found->second.isUsed = true;
    return found->second.tensor;
}

std::map<std::string, TensorDesc> Checkpoint::Descs() const
{
    std::map<std::string, TensorDesc> descs;
    for (const auto &[name, entry] : tensors_) {
        descs[name] = entry.tensor.desc;
    }
    return descs;
}

Status Checkpoint::CheckAllUsed() const
{
    for (const auto &[name, entry] : tensors_) {
        if (!entry.isUsed) {
            return Fail(ErrorCode::UNSUPPORTED, folder_, ": the tensor ", name,
                        " has no place in the model that config.json describes");
        }
    }
    return {};
}

void Checkpoint::DropPages() const
{
    for (const auto &file : files_) {
        madvise(file.get(), file.get_deleter().bytes, MADV_DONTNEED); // only a hint, so failure is no error
    }
}

} // namespace Llm
