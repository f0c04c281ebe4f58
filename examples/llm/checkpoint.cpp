#include "examples/llm/checkpoint.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "mki/utils/hash.h"
#include "op_desc/files.h"
#include "op_desc/gguf.h"
#include "op_desc/json.h"
#include "op_desc/tensor_file.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Fs = std::filesystem;

Result<std::set<std::string>> FileNames(const Fs::path &folder, const std::string &named)
{
    const Fs::path index = folder / (named.empty() ? "model.safetensors.index.json" : named);
    if (named.empty() ? FileSize(folder / "model.safetensors").Ok() || !FileSize(index).Ok()
                      : !named.ends_with(".json")) {
        return std::set<std::string>{named.empty() ? "model.safetensors" : named};
    }
    MKI_ASSIGN_OR_RETURN(const std::string text, ReadFile(index, kMaxJsonBytes));
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::ParseTyped(text, index.string()));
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

// Some checkpoints carry causal masks and rope frequencies, which follow from the config or are read with it.
bool IsDerived(const std::string &name)
{
    return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
           name.ends_with(".rotary_emb.inv_freq") || name == "rope_freqs.weight";
}

// A model that also sees images, or predicts several tokens, has these beside its language model.
bool IsOfOtherModel(std::string_view name)
{
    name.remove_prefix(name.starts_with("model.") ? std::string_view("model.").size() : 0);
    return name.starts_with("vision_tower.") || name.starts_with("multi_modal_projector.") ||
           name.starts_with("visual.") || name.starts_with("mtp.");
}

// It differs once the file has been written to or replaced.
std::array<int64_t, 4> StampOf(const Fs::path &path)
{
    struct stat status = {};
    stat(path.c_str(), &status);
    return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

size_t Checksum(std::span<const std::byte> bytes)
{
    return std::hash<std::string_view>()({reinterpret_cast<const char *>(bytes.data()), bytes.size()});
}

// Calls `visit` with the bytes of each slice along the first axis, reading about a megabyte at a time.
Status ForEachRow(const Checkpoint &checkpoint, const Stored &stored,
                  FunctionRef<void(std::span<const std::byte>)> visit)
{
    const int64_t rows = stored.desc.dims[0];
    const size_t rowBytes = stored.desc.ByteSize() / rows;
    const int64_t atOnce = std::max<int64_t>((int64_t{1} << 20) / static_cast<int64_t>(rowBytes), 1);
    std::vector<std::byte> block(atOnce * rowBytes);
    for (int64_t start = 0; start < rows; start += atOnce) {
        const int64_t count = std::min(atOnce, rows - start);
        MKI_RETURN_IF_ERROR(checkpoint.Read(stored.Slices(0, start, count), block.data()));
        for (int64_t row = 0; row < count; ++row) {
            visit(std::span(block).subspan(row * rowBytes, rowBytes));
        }
    }
    return {};
}

} // namespace

Stored Stored::Slices(size_t axis, int64_t start, int64_t count, int64_t step) const
{
    Stored part = *this;
    part.desc.strides = desc.Strides();
    part.byteOffset += start * part.desc.strides[axis] * ElementSize(desc.dtype);
    part.desc.dims[axis] = count;
    part.desc.strides[axis] *= step;
    return part;
}

Result<Checkpoint> Checkpoint::Open(const Fs::path &model, const ModelConfig &config)
{
    Checkpoint checkpoint;
    checkpoint.model_ = model.string();
    if (config.isGguf) {
        MKI_RETURN_IF_ERROR(checkpoint.AddGguf(model));
        return checkpoint;
    }
    MKI_ASSIGN_OR_RETURN(const std::set<std::string> names, FileNames(model, config.weightsFile));
    for (const std::string &file : names) {
        MKI_RETURN_IF_ERROR(checkpoint.AddFile(model / file));
        MKI_ASSIGN_OR_RETURN(const auto stored, ListSafetensors(model / file));
        for (const auto &[name, place] : stored) {
            MKI_RETURN_IF_ERROR(IsOfOtherModel(name) ? Status() : checkpoint.AddTensor(name, place));
        }
    }
    return checkpoint;
}

Status Checkpoint::AddGguf(const Fs::path &path)
{
    MKI_RETURN_IF_ERROR(AddFile(path));
    MKI_ASSIGN_OR_RETURN(const GgufFile file, GgufFile::Read(path));
    for (const auto &[name, place] : file.tensors) {
        MKI_RETURN_IF_ERROR(place.GetStatus());
        MKI_RETURN_IF_ERROR(std::ranges::count(files_, place->path, &File::path) == 0 ? AddFile(place->path)
                                                                                      : Status());
        MKI_RETURN_IF_ERROR(AddTensor(name, *place));
    }
    return {};
}

Status Checkpoint::AddFile(const Fs::path &path)
{
    MKI_RETURN_IF_ERROR(FileSize(path).GetStatus()); // opening a pipe would wait
    const auto stamp = StampOf(path);
    std::FILE *stream = std::fopen(path.c_str(), "rbe");
    if (stream == nullptr) {
        return InvalidArgument(path.string(), ": cannot read it: ", std::generic_category().message(errno));
    }
    files_.push_back({path, {stream, std::fclose}, stamp});
    return {};
}

Status Checkpoint::AddTensor(const std::string &name, const StoredTensor &place)
{
    const auto file = static_cast<size_t>(std::ranges::find(files_, place.path, &File::path) - files_.begin());
    if (!tensors_.emplace(name, Entry{{file, place.byteOffset, place.desc, place.quantised.format}, IsDerived(name)})
             .second) {
        return InvalidArgument(place.path.string(), ": the tensor ", name, " is in another file too");
    }
    return {};
}

Result<Stored> Checkpoint::GetAny(const std::string &name)
{
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) {
        return Fail(ErrorCode::NOT_FOUND, model_, ": the tensor ", name, " is missing");
    }
    found->second.isUsed = true;
    return found->second.stored;
}

Result<Stored> Checkpoint::Get(const std::string &name, const Dims &dims)
{
    MKI_ASSIGN_OR_RETURN(Stored stored, GetAny(name));
    if (stored.desc.dims != dims || !kFloatDtypes.Contains(stored.desc.dtype)) {
        return Refuse(name,
                      StrCat("is ", stored.desc, ", but the model's config calls for ", dims, " of ", kFloatDtypes));
    }
    return stored;
}

TensorDType Checkpoint::DtypeOf(const std::string &name) const
{
    return Has(name) ? tensors_.at(name).stored.desc.dtype : TENSOR_DTYPE_UNDEFINED;
}

Status Checkpoint::Refuse(const std::string &name, std::string_view problem) const
{
    return InvalidArgument(model_, ": the tensor ", name, " ", problem);
}

std::map<std::string, TensorDesc> Checkpoint::Descs() const
{
    std::map<std::string, TensorDesc> descs;
    for (const auto &[name, entry] : tensors_) {
        descs[name] = entry.stored.desc;
    }
    return descs;
}

Result<std::string> Checkpoint::SelectExpert(const std::string &module, int64_t expert, int64_t experts)
{
    constexpr std::pair<const char *, const char *> kSuffixes[] = {{".weight", ".weight"}, {"", ".weight"},
                                                                   {".bias", ".bias"},     {"_bias", ".bias"},
                                                                   {"_blocks", ".blocks"}, {"_scales", ".scales"}};
    std::string own = StrCat(module, "[", expert, "]");
    for (const auto &[ofAll, ofOwn] : kSuffixes) {
        if (!Has(module + ofAll)) {
            continue;
        }
        MKI_ASSIGN_OR_RETURN(const Stored all, GetAny(module + ofAll));
        if (all.desc.Rank() < 2 || all.desc.dims[0] != experts) {
            return Refuse(module + ofAll,
                          StrCat("is ", all.desc, ", but the model's config calls for ", experts, " experts"));
        }
        Stored part = all.Slices(0, expert, 1);
        part.desc = {.dtype = all.desc.dtype, .dims = {all.desc.dims.begin() + 1, all.desc.dims.end()}};
        tensors_[own + ofOwn] = {part};
    }
    return own;
}

void Checkpoint::Skip(const std::string &prefix)
{
    for (auto each = tensors_.lower_bound(prefix); each != tensors_.end() && each->first.starts_with(prefix); ++each) {
        each->second.isUsed = true;
    }
}

Status Checkpoint::CheckAllUsed() const
{
    for (const auto &[name, entry] : tensors_) {
        if (!entry.isUsed) {
            return Fail(ErrorCode::UNSUPPORTED, model_, ": the tensor ", name,
                        " has no place in the model that its config describes");
        }
    }
    return {};
}

Status Checkpoint::Read(const Stored &stored, std::byte *to) const
{
    const int64_t runs = stored.desc.IsContiguous() ? 1 : stored.desc.dims[0];
    const int64_t runBytes = stored.desc.Numel() / runs * ElementSize(stored.desc.dtype);
    for (int64_t run = 0; run < runs; ++run) {
        const auto start = static_cast<off_t>(stored.Slices(0, run, 1).byteOffset);
        for (int64_t done = 0; done < runBytes;) {
            const ssize_t count = pread(fileno(files_[stored.file].stream.get()), to + (run * runBytes) + done,
                                        runBytes - done, start + done);
            if (count <= 0) {
                return Changed(stored.file);
            }
            done += count;
        }
    }
    return {};
}

Result<uint64_t> Checkpoint::Digest() const
{
    uint64_t digest = 0;
    for (const auto &[name, entry] : tensors_) {
        const TensorDesc &desc = entry.stored.desc;
        digest = HashText(HashText(digest, name), ToString(desc));
        if (desc.Rank() != 0 && desc.Numel() != 0) {
            MKI_RETURN_IF_ERROR(ForEachRow(*this, entry.stored, [&](std::span<const std::byte> row) {
                digest = HashWord(digest, Checksum(row));
            }));
        }
    }
    return digest;
}

Status Checkpoint::CheckUnchanged() const
{
    for (size_t file = 0; file < files_.size(); ++file) {
        if (StampOf(files_[file].path) != files_[file].stampAtOpen) {
            return Changed(file);
        }
    }
    return {};
}

Status Checkpoint::Changed(size_t file) const
{
    return InvalidArgument(files_[file].path.string(),
                           ": it has changed or become unreadable since it was opened; start the engine again");
}

Result<RowsInFile> RowsInFile::Of(const Checkpoint &checkpoint, const Stored &table)
{
    RowsInFile rows;
    rows.table_ = table;
    MKI_RETURN_IF_ERROR(ForEachRow(checkpoint, table,
                                   [&](std::span<const std::byte> row) { rows.checksums_.push_back(Checksum(row)); }));
    return rows;
}

Status RowsInFile::Read(const Checkpoint &checkpoint, int64_t row, std::byte *to) const
{
    const Stored one = table_.Slices(0, row, 1);
    MKI_RETURN_IF_ERROR(checkpoint.Read(one, to));
    return Checksum({to, one.desc.ByteSize()}) == checksums_[row] ? Status() : checkpoint.Changed(table_.file);
}

} // namespace Llm
