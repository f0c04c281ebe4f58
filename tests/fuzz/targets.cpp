// Whatever its input, a reader refuses it with a message that names the file, or gives something that can be used
// and, where there is a writer, saved and read back.
#include "tests/fuzz/targets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "examples/llm/checkpoint.h"
#include "examples/llm/request_reader.h"
#include "op_desc/files.h"
#include "op_desc/gguf.h"
#include "op_desc/program_case.h"
#include "op_desc/tensor_file.h"
#include "op_desc/tuning.h"

namespace Mki::Fuzz {
namespace {

// More elements or token counts would only take time.
constexpr int64_t kMaxElements = 4096;
constexpr int64_t kMaxTokenCounts = 64;

void Expect(bool holds, std::string_view promise, std::string_view detail = {})
{
    if (!holds) {
        std::fputs(StrCat("broken promise: ", promise, "\n", detail, "\n").c_str(), stderr);
        std::abort();
    }
}

template <class T> bool IsRead(const Result<T> &result, std::string_view file)
{
    const std::string &message = result.GetStatus().Message();
    Expect(result.Ok() || message.find(file) != std::string::npos, "a refusal names the file", message);
    return result.Ok();
}

// In place, since renaming or emptying a file makes some file systems write it to the disk.
void Save(const char *path, std::string_view bytes)
{
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    Expect(write(file, bytes.data(), bytes.size()) == std::ssize(bytes) && ftruncate(file, std::ssize(bytes)) == 0,
           "the working directory can be written");
    close(file);
}

void MakeElements(const TensorSpec &spec)
{
    if (const Result<int64_t> count = CountStorage(spec); count.Ok() && *count <= kMaxElements) {
        const bool isSmall =
            spec.imported ? spec.imported->groupSize <= kMaxElements
                          : !spec.pack || (spec.desc.Numel() <= kMaxElements && spec.pack->groupSize <= kMaxElements);
        const Result<OwnedTensor> made = isSmall ? Materialize(spec) : OwnedTensor();
        Expect(!made.Ok() || made->tensor.dataSize >= made->tensor.desc.ByteSize(), "a tensor lies in its storage");
    }
}

void UseCall(const Case &described)
{
    if (const Result<LaunchParam> call = DescribeCall(described); call.Ok() && !described.batchAxes.inputs.empty()) {
        (void)described.batchAxes.SizeIn(*call);
    }
    const std::string written = ToString(ToJson(described));
    const Result<std::vector<Case>> again = ParseCases(written, "written.json", CaseUse::PLAN);
    Expect(again.Ok(), "a written case can be read", again.GetStatus().Message());
    Expect(ToString(ToJson(again->at(0))) == written, "a written case reads back the same", written);
}

void UseProgram(const Case &described)
{
    const TokenRange tokens = described.program->program.GetTokens();
    if (tokens.max - tokens.min <= kMaxTokenCounts) {
        (void)CasesOfNodes(described, Target::Cpu());
    }
}

void ReadCaseFile(std::string_view bytes)
{
    const CaseUse use = bytes.size() % 2 == 0 ? CaseUse::RUN : CaseUse::PLAN;
    const Result<std::vector<Case>> cases = ParseCases(bytes, "input.json", use);
    for (const Case &described : IsRead(cases, "input.json") ? std::span(*cases) : std::span<const Case>()) {
        std::ranges::for_each(described.inTensors, MakeElements);
        std::ranges::for_each(described.outTensors, MakeElements);
        (described.program != nullptr ? UseProgram : UseCall)(described);
    }
}

void ReadTuningFile(std::string_view bytes)
{
    Save("input.json", bytes);
    const Result<Tuning> tuning = ReadTuning("input.json");
    if (!IsRead(tuning, "input.json")) {
        return;
    }
    const auto write = [](const Tuning &records) {
        std::remove("written.json");
        Expect(WriteTuning("written.json", records).Ok(), "records can be written");
        return *ReadFile("written.json", kMaxJsonBytes);
    };
    const std::string written = write(*tuning);
    const Result<Tuning> again = ReadTuning("written.json");
    Expect(again.Ok(), "written records can be read", again.GetStatus().Message());
    Expect(write(*again) == written, "written records read back the same", written);
}

void UseStored(const StoredTensor &stored, size_t fileBytes)
{
    Expect(stored.desc.Validate().Ok(), "a stored tensor is valid", ToString(stored.desc));
    Expect(stored.byteOffset + stored.desc.ByteSize() <= fileBytes, "a stored tensor lies in its file");
    const Buffer elements = *Buffer::Allocate(stored.desc.ByteSize());
    const Status status = ReadElements(stored, elements.Data());
    Expect(status.Ok() || stored.desc.dtype == TENSOR_DTYPE_BOOL, "its elements can be read", status.Message());
}

void ReadNpyFile(std::string_view bytes)
{
    Save("input.npy", bytes);
    if (const Result<StoredTensor> stored = FindInNpy("input.npy"); IsRead(stored, "input.npy")) {
        UseStored(*stored, bytes.size());
    }
}

void ReadSafetensorsFile(std::string_view bytes)
{
    constexpr const char *kPath = "input.safetensors";
    Save(kPath, bytes);
    IsRead(FindInSafetensors(kPath, bytes.size() % 2 == 0 ? "" : "absent"), kPath);
    const auto tensors = ListSafetensors(kPath);
    if (!IsRead(tensors, kPath)) {
        return;
    }
    size_t total = 0;
    for (const auto &[name, stored] : *tensors) {
        UseStored(stored, bytes.size());
        total += stored.desc.ByteSize();
        const Result<StoredTensor> found = name.empty() ? stored : FindInSafetensors(kPath, name);
        Expect(found.Ok() && found->byteOffset == stored.byteOffset && found->desc == stored.desc,
               "a listed tensor is found by its name", name);
    }
    Expect(total <= bytes.size(), "tensors share no bytes");
}

void UseConfig(const Llm::ModelConfig &config)
{
    for (const int64_t size : {config.vocabulary, config.hidden, std::ssize(config.layers), config.heads,
                               config.keyHeads, config.headSize, config.feedForward, config.positions}) {
        Expect(size >= 1 && size <= 4 * Llm::ModelConfig::kMaxExtent, "a model's sizes are in range", ToString(size));
    }
    Expect(config.heads % config.keyHeads == 0, "heads share key heads evenly");
    const auto isFrequency = [](double frequency) { return frequency > 0 && frequency <= 1; };
    for (const Llm::RopeTable &rope : config.ropes) {
        Expect(2 * std::ssize(rope.frequencies) <= config.headSize, "rope stays within a head");
        Expect(std::ranges::all_of(rope.frequencies, isFrequency), "frequencies are in range");
    }
    for (const Llm::LayerKind &layer : config.layers) {
        const bool isRotated = !config.isGpt2 && layer.mixer != Llm::LINEAR_ATTENTION;
        Expect(!isRotated || !config.ropes[layer.mixer].frequencies.empty(), "each layer has its rope");
    }
}

void ReadGgufFile(std::string_view bytes)
{
    constexpr const char *kPath = "input.gguf";
    Save(kPath, bytes);
    const Result<GgufFile> file = GgufFile::Read(kPath);
    if (!IsRead(file, kPath)) {
        return;
    }
    size_t total = 0;
    for (const auto &[name, stored] : file->tensors) {
        if (IsRead(stored, kPath)) {
            UseStored(*stored, bytes.size());
            total += stored->desc.ByteSize();
        }
    }
    Expect(total <= bytes.size(), "tensors share no bytes");
    if (const Result<Llm::ModelConfig> config = Llm::ReadConfig(kPath); IsRead(config, kPath)) {
        UseConfig(*config);
    }
}

// One text is tried as each kind that the engine reads: a config, an index of shards, and a request.
void ReadCheckpointFiles(std::string_view bytes)
{
    Save("model/config.json", bytes);
    if (const Result<Llm::ModelConfig> config = Llm::ReadConfig("model"); IsRead(config, "config.json")) {
        UseConfig(*config);
    }
    Save("model/model.safetensors.index.json", bytes);
    if (Result<Llm::Checkpoint> checkpoint = Llm::Checkpoint::Open("model", {}); IsRead(checkpoint, "model/")) {
        for (const auto &[name, desc] : checkpoint->Descs()) {
            IsRead(checkpoint->Get(name, {2, 3}), "model");
        }
        (void)checkpoint->CheckAllUsed();
    }
    Llm::Request request;
    (void)Llm::ReadRequest(bytes, {}, request);
    Expect(request.id.empty() || JsonDocument::Parse(request.id, "id").Ok(), "an id can be printed as JSON",
           request.id);
}

constexpr auto kTargets = std::to_array<FuzzTarget>({
    {"cases", ReadCaseFile},
    {"programs", ReadCaseFile},
    {"tuning", ReadTuningFile},
    {"npy", ReadNpyFile, 8, 2},
    {"safetensors", ReadSafetensorsFile, 0, 8},
    {"gguf", ReadGgufFile},
    {"checkpoints", ReadCheckpointFiles},
});

} // namespace

std::span<const FuzzTarget> FuzzTargets() { return kTargets; }

} // namespace Mki::Fuzz
