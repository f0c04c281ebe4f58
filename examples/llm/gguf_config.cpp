#include "examples/llm/gguf_config.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "op_desc/gguf.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

// It notes the keys of the architecture that it reads, since any other may change what the model computes.
class GgufConfigReader {
public:
    GgufConfigReader(const GgufFile &file, std::string architecture)
        : file_(file), architecture_(std::move(architecture))
    {
    }

    Result<ModelConfig> Read()
    {
        config_ = {.isGpt2 = architecture_ == "gpt2",
                   .isGguf = true,
                   .hasTiedHead = !file_.tensors.contains("output.weight"),
                   .hasQkNorm = architecture_ == "qwen3"};
        config_.hasQkvBias = file_.tensors.contains(config_.isGpt2 ? "blk.0.attn_qkv.bias" : "blk.0.attn_q.bias");
        config_.hasOutBias = file_.tensors.contains("blk.0.attn_output.bias");
        config_.hasFeedForwardBias = file_.tensors.contains("blk.0.ffn_up.bias");
        config_.norm = {config_.isGpt2 ? Op::Norm::LAYER_NORM : Op::Norm::RMS_NORM};
        config_.activation = {config_.isGpt2 ? Op::Activation::ACTIVATION_GELU_TANH
                                             : Op::Activation::ACTIVATION_SWIGLU};
        MKI_ASSIGN_OR_RETURN(
            config_.norm.epsilon,
            file_.Number(Key(config_.isGpt2 ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon"), 0,
                         1));
        MKI_RETURN_IF_ERROR(ReadSizes());
        MKI_RETURN_IF_ERROR(config_.isGpt2 ? Require("attention.head_count_kv", config_.heads)
                                           : config_.CheckHeads().At(file_.path.string()));
        MKI_RETURN_IF_ERROR(config_.isGpt2 ? Require("embedding_length", config_.QueryWidth()) : Status());
        MKI_RETURN_IF_ERROR(config_.isGpt2 ? Status() : ReadRope());
        for (const std::string_view kind : {"eos", "eot", "eom"}) {
            MKI_ASSIGN_OR_RETURN(const int64_t token,
                                 file_.Integer(StrCat("tokenizer.ggml.", kind, "_token_id"), 0, INT64_MAX, -1));
            if (token >= 0 && std::ranges::count(config_.endTokens, token) == 0) {
                config_.endTokens.push_back(token);
            }
        }
        MKI_RETURN_IF_ERROR(RefuseOtherKeys());
        return config_;
    }

private:
    const std::string &Key(std::string_view name) { return *read_.insert(StrCat(architecture_, ".", name)).first; }
    Status Require(std::string_view name, int64_t value)
    {
        return file_.Integer(Key(name), value, value, value).GetStatus();
    }

    Status ReadSizes()
    {
        constexpr int64_t kMax = ModelConfig::kMaxExtent;
        ModelConfig &c = config_;
        MKI_ASSIGN_OR_RETURN(c.hidden, file_.Integer(Key("embedding_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(c.layers, file_.Integer(Key("block_count"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(c.heads, file_.Integer(Key("attention.head_count"), 1, c.hidden));
        MKI_ASSIGN_OR_RETURN(c.keyHeads, file_.Integer(Key("attention.head_count_kv"), 1, c.heads, c.heads));
        MKI_ASSIGN_OR_RETURN(
            c.headSize, file_.Integer(Key("attention.key_length"), 1, ModelConfig::kMaxHeadSize, c.hidden / c.heads));
        MKI_ASSIGN_OR_RETURN(c.feedForward, file_.Integer(Key("feed_forward_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(c.positions, file_.Integer(Key("context_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(const StoredTensor embedding, FindInGguf(file_.path, "token_embd.weight"));
        c.vocabulary = std::clamp<int64_t>(embedding.desc.Rank() == 2 ? embedding.desc.dims[0] : 1, 1, kMax);
        MKI_RETURN_IF_ERROR(Require("vocab_size", c.vocabulary));
        MKI_RETURN_IF_ERROR(Require("attention.value_length", c.headSize));
        MKI_RETURN_IF_ERROR(Require("expert_count", 0));
        return Require("expert_used_count", 0);
    }

    Status ReadRope()
    {
        MKI_RETURN_IF_ERROR(Require("rope.dimension_count", config_.headSize));
        MKI_ASSIGN_OR_RETURN(const double theta, file_.Number(Key("rope.freq_base"), 1, 1e18, 10000));
        config_.SetRopeBase(theta);
        // llama.cpp's converter reorders the rows of Llama's q and k to suit.
        config_.ropePairing = architecture_ == "llama" ? Op::Rope::ROPE_NEIGHBOURS : Op::Rope::ROPE_HALVES;
        if (const Result<std::string> scaling = file_.Text(architecture_ + ".rope.scaling.type");
            scaling.Ok() && *scaling == "none") {
            Key("rope.scaling.type");
        }
        return file_.tensors.contains("rope_freqs.weight") ? DivideFrequencies() : Status();
    }

    // Llama 3's scaling comes as a divisor for each pair.
    Status DivideFrequencies()
    {
        std::vector<double> &frequencies = config_.ropeFrequencies;
        MKI_ASSIGN_OR_RETURN(const StoredTensor stored, FindInGguf(file_.path, "rope_freqs.weight"));
        std::vector<float> divisors(frequencies.size());
        if (stored.desc.dtype == TENSOR_DTYPE_FLOAT && stored.desc.dims == Dims{std::ssize(divisors)}) {
            MKI_RETURN_IF_ERROR(ReadElements(stored, reinterpret_cast<std::byte *>(divisors.data())));
        }
        if (!std::ranges::all_of(divisors, [](float divisor) { return divisor >= 1 && std::isfinite(divisor); })) {
            return InvalidArgument(file_.path.string(), ": the tensor rope_freqs.weight needs ", divisors.size(),
                                   " finite numbers of float32, from 1 on");
        }
        std::ranges::transform(frequencies, divisors, frequencies.begin(), std::divides());
        return {};
    }

    Status RefuseOtherKeys() const
    {
        for (const auto &[key, value] : file_.metadata) {
            if (key.starts_with(architecture_ + ".") && !read_.contains(key)) {
                return Fail(ErrorCode::UNSUPPORTED, file_.path.string(), ": ", key, " is set, which is not supported");
            }
        }
        return {};
    }

    const GgufFile &file_;
    std::string architecture_;
    std::set<std::string> read_;
    ModelConfig config_;
};

} // namespace

Result<ModelConfig> ReadGgufConfig(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const GgufFile file, GgufFile::Read(path));
    MKI_ASSIGN_OR_RETURN(const std::string architecture, file.Text("general.architecture"));
    if (!std::set<std::string_view>{"llama", "qwen2", "qwen3", "gpt2"}.contains(architecture)) {
        return Fail(ErrorCode::UNSUPPORTED, path.string(), ": general.architecture is \"", architecture,
                    "\", needs llama, qwen2, qwen3 or gpt2");
    }
    return GgufConfigReader(file, architecture).Read();
}

} // namespace Llm
