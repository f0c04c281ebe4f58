#include "examples/llm/config.h"
#include "examples/llm/architectures.h"

#include <algorithm>

#include "examples/llm/gguf_config.h"
#include "examples/llm/quantisation_config.h"
#include "op_desc/files.h"
#include "op_desc/json_cursor.h"

namespace Llm {
namespace {

using namespace Mki;

Result<JsonDocument> ReadJsonFile(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxJsonBytes));
    return JsonDocument::ParseTyped(text, path.string());
}

Status AddEndTokens(const JsonCursor &root, std::vector<int64_t> &tokens)
{
    MKI_ASSIGN_OR_RETURN(const Dims listed, root.Integers("eos_token_id", Dims()));
    std::ranges::copy_if(listed, std::back_inserter(tokens),
                         [&](int64_t token) { return std::ranges::count(tokens, token) == 0; });
    return {};
}

} // namespace

Status ModelConfig::CheckHeads() const
{
    if (heads % keyHeads != 0) {
        return InvalidArgument(heads, " heads cannot share ", keyHeads, " key heads evenly");
    }
    if (headSize % 2 != 0) {
        return InvalidArgument("heads have ", headSize, " elements, and rope needs an even number");
    }
    if (headSize > kMaxHeadSize) {
        return InvalidArgument("heads have ", headSize, " elements, above the limit of ", kMaxHeadSize);
    }
    return {};
}

int64_t ModelConfig::CountLayers(Mixer mixer) const { return std::ranges::count(layers, mixer, &LayerKind::mixer); }

void ModelConfig::Alternate(Mixer mixer, int64_t period)
{
    for (int64_t number = 1; LayerKind &layer : layers) {
        layer.mixer = number++ % period != 0 ? mixer : FULL_ATTENTION;
    }
}

Result<ModelConfig> ReadConfig(const std::filesystem::path &model)
{
    if (std::error_code ignored;
        FileSize(model).Ok() || (HasExtension(model, ".gguf") && !std::filesystem::is_directory(model, ignored))) {
        return ReadGgufConfig(model);
    }
    MKI_ASSIGN_OR_RETURN(const JsonDocument document, ReadJsonFile(model / "config.json"));
    const JsonCursor root(document);
    MKI_ASSIGN_OR_RETURN(ModelConfig config, ReadArchitecture(root));
    MKI_RETURN_IF_ERROR(AddEndTokens(root, config.endTokens));
    MKI_RETURN_IF_ERROR(AddEndTokens(root.FindValue("text_config").value_or(root), config.endTokens));
    MKI_ASSIGN_OR_RETURN(config.quantisation, ReadQuantisation(root));
    MKI_ASSIGN_OR_RETURN(config.weightsFile, root.Text("transformers_weights", ""));
    if (const std::string &file = config.weightsFile;
        file.find_first_of(std::string_view("/\0", 2)) != std::string::npos ||
        !(file.empty() || file.ends_with(".safetensors") || file.ends_with(".safetensors.index.json"))) {
        return root.Refuse("transformers_weights needs a safetensors file or index in the same folder");
    }
    if (std::error_code ignored; std::filesystem::exists(model / "generation_config.json", ignored)) {
        MKI_ASSIGN_OR_RETURN(const JsonDocument generation, ReadJsonFile(model / "generation_config.json"));
        MKI_RETURN_IF_ERROR(AddEndTokens(JsonCursor(generation), config.endTokens));
    }
    return config;
}

} // namespace Llm
