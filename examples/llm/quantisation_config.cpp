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

// -1 stands for whole rows.
Result<int64_t> ReadGroupSize(const JsonCursor &settings) { return settings.Integer("group_size", -1, INT32_MAX, -1); }

Result<Quantisation> ReadGptq(const JsonCursor &settings)
{
    MKI_RETURN_IF_ERROR(RequireBits(settings, "bits", {4}));
    MKI_RETURN_IF_ERROR(RefuseIfSet(settings, "is_marlin_format"));
    MKI_RETURN_IF_ERROR(RefuseIfSet(settings, "rotation"));
    MKI_ASSIGN_OR_RETURN(const std::string format,
                         ReadChoice(settings, settings.FindValue("checkpoint_format") ? "checkpoint_format" : "format",
                                    {"gptq", "gptq_v2"}));
    MKI_ASSIGN_OR_RETURN(const int64_t groupSize, ReadGroupSize(settings));
    return Quantisation{format == "gptq" ? Quantiser::GPTQ : Quantiser::GPTQ_V2, {groupSize}};
}

Result<Quantisation> ReadAwq(const JsonCursor &settings)
{
    MKI_RETURN_IF_ERROR(RequireBits(settings, "bits", {4}));
    MKI_RETURN_IF_ERROR(RequireFlag(settings, "zero_point", true));
    for (const std::string_view key : {"version", "format"}) {
        MKI_RETURN_IF_ERROR(ReadChoice(settings, key, {"gemm", "GEMM"}).GetStatus());
    }
    MKI_ASSIGN_OR_RETURN(const int64_t groupSize, ReadGroupSize(settings));
    return Quantisation{Quantiser::AWQ, {groupSize}};
}

Result<Quantisation> ReadCompressedTensors(const JsonCursor &settings)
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
    Quantisation quantisation = {.quantiser = Quantiser::COMPRESSED_TENSORS, .needsZeros = true};
    for (const JsonMember &group : *members) {
        if (const std::optional<JsonCursor> weights = groups.Child(group.value).FindValue("weights")) {
            MKI_ASSIGN_OR_RETURN(const std::string type, ReadChoice(*weights, "type", {"int", "float"}));
            MKI_RETURN_IF_ERROR(type == "int" ? RequireBits(*weights, "num_bits", {4, 8})
                                              : RequireBits(*weights, "num_bits", {8}));
            MKI_RETURN_IF_ERROR(RequireUsualBlocks(*weights, "block_structure"));
            MKI_ASSIGN_OR_RETURN(quantisation.groupSizes.emplace_back(), ReadGroupSize(*weights));
            MKI_ASSIGN_OR_RETURN(const bool isSymmetric, weights->Flag("symmetric", true));
            quantisation.needsZeros &= type != "int" || !isSymmetric;
        }
    }
    return quantisation;
}

} // namespace

Result<Quantisation> ReadQuantisation(const JsonCursor &root)
{
    if (!IsSet(root, "quantization_config")) {
        return Quantisation{Quantiser::NONE};
    }
    MKI_ASSIGN_OR_RETURN(const JsonCursor settings, root.Require("quantization_config"));
    MKI_RETURN_IF_ERROR(settings.Text("quant_method").GetStatus()); // it has no default
    MKI_ASSIGN_OR_RETURN(const std::string method,
                         ReadChoice(settings, "quant_method", {"compressed-tensors", "fp8", "awq", "gptq", "mxfp4"}));
    if (method == "mxfp4") {
        return Quantisation{Quantiser::MXFP4};
    }
    if (method == "fp8") {
        MKI_RETURN_IF_ERROR(RequireUsualBlocks(settings, "weight_block_size"));
        return Quantisation{Quantiser::FP8};
    }
    return method == "gptq"  ? ReadGptq(settings)
           : method == "awq" ? ReadAwq(settings)
                             : ReadCompressedTensors(settings);
}

} // namespace Llm
