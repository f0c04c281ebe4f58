#include "examples/llm/quantisation_config.h"

#include "examples/llm/settings.h"

namespace Llm {
namespace {

using namespace Mki;

Status RequireBits(const JsonCursor &settings, std::string_view key, std::initializer_list<int64_t> supported)
{
    MKI_ASSIGN_OR_RETURN(const int64_t bits, settings.Integer(key, 1, INT64_MAX));
    return std::ranges::count(supported, bits) != 0
               ? Status()
               : Unsupported(settings, key, " is ", bits, ", needs one of ", ToString(JsonArrayOf(supported)));
}

Status RequireUsualBlocks(const JsonCursor &settings, std::string_view key)
{
    const Dims usual = {128, 128};
    MKI_ASSIGN_OR_RETURN(const Dims block, settings.Integers(key, usual));
    return block == usual ? Status() : Unsupported(settings, key, " is ", block, ", needs ", usual);
}

Status RefuseIfSet(const JsonCursor &settings, std::string_view key)
{
    return IsSet(settings, key) ? Unsupported(settings, key, " is set, which is not supported") : Status();
}

Result<Quantiser> ReadGptq(const JsonCursor &settings)
{
    MKI_RETURN_IF_ERROR(RequireBits(settings, "bits", {4}));
    MKI_RETURN_IF_ERROR(RefuseIfSet(settings, "is_marlin_format"));
    MKI_RETURN_IF_ERROR(RefuseIfSet(settings, "rotation"));
    MKI_ASSIGN_OR_RETURN(const std::string format,
                         ReadChoice(settings, settings.FindValue("checkpoint_format") ? "checkpoint_format" : "format",
                                    {"gptq", "gptq_v2"}));
    return format == "gptq" ? Quantiser::GPTQ : Quantiser::GPTQ_V2;
}

Result<Quantiser> ReadAwq(const JsonCursor &settings)
{
    MKI_RETURN_IF_ERROR(RequireBits(settings, "bits", {4}));
    MKI_RETURN_IF_ERROR(RequireFlag(settings, "zero_point", true));
    for (const std::string_view key : {"version", "format"}) {
        MKI_RETURN_IF_ERROR(ReadChoice(settings, key, {"gemm", "GEMM"}).GetStatus());
    }
    return Quantiser::AWQ;
}

Result<Quantiser> ReadCompressedTensors(const JsonCursor &settings)
{
    MKI_RETURN_IF_ERROR(
        ReadChoice(settings, "format",
                   {"pack-quantized", "int-quantized", "float-quantized", "naive-quantized", "mixed-precision"})
            .GetStatus());
    MKI_RETURN_IF_ERROR(RefuseIfSet(settings, "transform_config"));
    MKI_ASSIGN_OR_RETURN(const JsonCursor groups, settings.Require("config_groups"));
    const auto *members = groups.Get().GetIf<Json::Object>();
    if (members == nullptr) {
        return groups.Needs("an object");
    }
    for (const JsonMember &group : *members) {
        if (const std::optional<JsonCursor> weights = groups.Child(group.value).FindValue("weights")) {
            MKI_ASSIGN_OR_RETURN(const std::string type, ReadChoice(*weights, "type", {"int", "float"}));
            MKI_RETURN_IF_ERROR(type == "int" ? RequireBits(*weights, "num_bits", {4, 8})
                                              : RequireBits(*weights, "num_bits", {8}));
            MKI_RETURN_IF_ERROR(RequireUsualBlocks(*weights, "block_structure"));
        }
    }
    return Quantiser::COMPRESSED_TENSORS;
}

} // namespace

Result<Quantiser> ReadQuantiser(const JsonCursor &root)
{
    if (!IsSet(root, "quantization_config")) {
        return Quantiser::NONE;
    }
    MKI_ASSIGN_OR_RETURN(const JsonCursor settings, root.Require("quantization_config"));
    MKI_RETURN_IF_ERROR(settings.Text("quant_method").GetStatus()); // it has no default
    MKI_ASSIGN_OR_RETURN(const std::string method,
                         ReadChoice(settings, "quant_method", {"compressed-tensors", "fp8", "awq", "gptq", "mxfp4"}));
    if (method == "mxfp4") {
        return Quantiser::MXFP4;
    }
    if (method == "fp8") {
        MKI_RETURN_IF_ERROR(RequireUsualBlocks(settings, "weight_block_size"));
        return Quantiser::FP8;
    }
    return method == "gptq"  ? ReadGptq(settings)
           : method == "awq" ? ReadAwq(settings)
                             : ReadCompressedTensors(settings);
}

} // namespace Llm
