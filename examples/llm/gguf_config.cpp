#include "examples/llm/gguf_config.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "examples/llm/architectures.h"
#include "op_desc/gguf.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

constexpr TensorNames kGgufNames = {.prefix = "",
                                    .embedding = "token_embd",
                                    .positions = "position_embd",
                                    .finalNorm = "output_norm",
                                    .head = "output",
                                    .layers = "blk",
                                    .attentionNorm = "attn_norm",
                                    .qkv = "attn_qkv",
                                    .q = "attn_q",
                                    .k = "attn_k",
                                    .v = "attn_v",
                                    .queryNorm = "attn_q_norm",
                                    .keyNorm = "attn_k_norm",
                                    .sinks = "attn_sinks.weight",
                                    .out = "attn_output",
                                    .feedForwardNorm = "ffn_norm",
                                    .gate = "ffn_gate",
                                    .up = "ffn_up",
                                    .down = "ffn_down",
                                    .experts = {"ffn_gate_inp", "ffn_gate_exps", "ffn_up_exps", "ffn_down_exps"}};

// It notes the keys of the architecture that it reads, since any other may change what the model computes.
class GgufConfigReader {
public:
    GgufConfigReader(const GgufFile &file, std::string architecture)
        : file_(file), architecture_(std::move(architecture))
    {
    }

    Result<ModelConfig> Read()
    {
        config_ = {.names = kGgufNames,
                   .isGpt2 = architecture_ == "gpt2",
                   .isGguf = true,
                   .hasTiedHead = !file_.tensors.contains("output.weight"),
                   .hasQkNorm = architecture_.starts_with("qwen3")};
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
        MKI_RETURN_IF_ERROR(ReadExperts());
        MKI_RETURN_IF_ERROR(architecture_ == "granitemoe" ? ReadGranite()
                            : architecture_ == "gpt-oss"  ? ReadGptOss()
                                                          : Status());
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

    Result<StoredTensor> Find(std::string_view name) const
    {
        const auto found = file_.tensors.find(name);
        return found != file_.tensors.end()
                   ? found->second
                   : Fail(ErrorCode::NOT_FOUND, file_.path.string(), ": the tensor ", name, " is missing");
    }

    Status ReadSizes()
    {
        constexpr int64_t kMax = ModelConfig::kMaxExtent;
        ModelConfig &c = config_;
        MKI_ASSIGN_OR_RETURN(c.hidden, file_.Integer(Key("embedding_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(const int64_t layers, file_.Integer(Key("block_count"), 1, kMax));
        c.layers.resize(layers);
        MKI_ASSIGN_OR_RETURN(c.heads, file_.Integer(Key("attention.head_count"), 1, c.hidden));
        MKI_ASSIGN_OR_RETURN(c.keyHeads, file_.Integer(Key("attention.head_count_kv"), 1, c.heads, c.heads));
        MKI_ASSIGN_OR_RETURN(
            c.headSize, file_.Integer(Key("attention.key_length"), 1, ModelConfig::kMaxHeadSize, c.hidden / c.heads));
        MKI_ASSIGN_OR_RETURN(c.feedForward, file_.Integer(Key("feed_forward_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(c.positions, file_.Integer(Key("context_length"), 1, kMax));
        MKI_ASSIGN_OR_RETURN(const StoredTensor embedding, Find("token_embd.weight"));
        c.vocabulary = std::clamp<int64_t>(embedding.desc.Rank() == 2 ? embedding.desc.dims[0] : 1, 1, kMax);
        MKI_RETURN_IF_ERROR(Require("vocab_size", c.vocabulary));
        return Require("attention.value_length", c.headSize);
    }

    // Mixtral is stored as a Llama with experts.
    Status ReadExperts()
    {
        constexpr int64_t kMax = ModelConfig::kMaxExtent;
        ModelConfig &c = config_;
        const bool isSparse = architecture_.ends_with("moe") || architecture_ == "gpt-oss";
        MKI_ASSIGN_OR_RETURN(c.experts, file_.Integer(Key("expert_count"), isSparse ? 1 : 0,
                                                      isSparse || architecture_ == "llama" ? kMax : 0,
                                                      isSparse ? std::nullopt : std::optional(0)));
        if (c.experts == 0) {
            return Require("expert_used_count", 0);
        }
        MKI_ASSIGN_OR_RETURN(c.route.k, file_.Integer(Key("expert_used_count"), 1, c.experts));
        MKI_ASSIGN_OR_RETURN(c.expertWidth, file_.Integer(Key("expert_feed_forward_length"), 1, kMax, c.feedForward));
        MKI_RETURN_IF_ERROR(Require("expert_shared_feed_forward_length", 0));
        if (file_.tensors.contains("blk.0.ffn_gate_up_exps.weight")) {
            c.names.experts.gate = "";
            c.names.experts.up = "ffn_gate_up_exps";
        }
        std::ranges::fill(c.layers, LayerKind{.hasExperts = true});
        return {};
    }

    Status ReadGranite()
    {
        MKI_ASSIGN_OR_RETURN(config_.embeddingScale, file_.Number(Key("embedding_scale"), 0, kMaxMultiplier, 1));
        MKI_ASSIGN_OR_RETURN(config_.residualScale, file_.Number(Key("residual_scale"), 0, kMaxMultiplier, 1));
        MKI_ASSIGN_OR_RETURN(config_.attentionScale,
                             file_.Number(Key("attention.scale"), 0, kMaxMultiplier, 1 / std::sqrt(config_.headSize)));
        MKI_ASSIGN_OR_RETURN(const double divisor,
                             file_.Number(Key("logit_scale"), 1 / kMaxMultiplier, kMaxMultiplier, 1));
        config_.logitScale = static_cast<float>(1 / divisor);
        // Granite uses this key to switch rope off.
        if (const auto found = file_.metadata.find(architecture_ + ".rope.scaling.finetuned");
            found != file_.metadata.end() && ToString(found->second) == "true") {
            Key("rope.scaling.finetuned");
        }
        return {};
    }

    Status ReadGptOss()
    {
        config_.names.feedForwardNorm = "post_attention_norm";
        config_.hasSinks = config_.hasFeedForwardBias = true;
        config_.activation = kActivationOfGptOss;
        config_.Alternate(WINDOW_ATTENTION, 2);
        MKI_ASSIGN_OR_RETURN(config_.window,
                             file_.Integer(Key("attention.sliding_window"), 1, ModelConfig::kMaxExtent));
        return {};
    }

    // The file does not say whether the blend is rounded to whole pairs. Of the architectures here only gpt-oss's is
    // not.
    Result<RopeTable> ReadYarn(double theta)
    {
        Yarn yarn = {.roundsOutwards = architecture_ != "gpt-oss"};
        MKI_ASSIGN_OR_RETURN(yarn.factor, file_.Number(Key("rope.scaling.factor"), 1, 1e6));
        MKI_ASSIGN_OR_RETURN(yarn.context, file_.Integer(Key("rope.scaling.original_context_length"), 1, INT32_MAX));
        MKI_ASSIGN_OR_RETURN(yarn.fastRotations,
                             file_.Number(Key("rope.scaling.yarn_beta_fast"), 1e-6, 1e6, yarn.fastRotations));
        MKI_ASSIGN_OR_RETURN(yarn.slowRotations,
                             file_.Number(Key("rope.scaling.yarn_beta_slow"), 1e-6, 1e6, yarn.slowRotations));
        return RopeTable::OfYarn(theta, config_.headSize, yarn);
    }

    Status ReadRope()
    {
        MKI_RETURN_IF_ERROR(Require("rope.dimension_count", config_.headSize));
        MKI_ASSIGN_OR_RETURN(const double theta, file_.Number(Key("rope.freq_base"), 1, 1e18, 10000));
        // llama.cpp's converter reorders the rows of q and k of these to suit.
        const bool isReordered = architecture_ == "llama" || architecture_ == "granitemoe";
        config_.ropePairing = isReordered ? Op::Rope::ROPE_NEIGHBOURS : Op::Rope::ROPE_HALVES;
        MKI_ASSIGN_OR_RETURN(const std::string scaling, file_.Text(Key("rope.scaling.type"), "none"));
        if (scaling != "none" && scaling != "yarn") {
            return Fail(ErrorCode::UNSUPPORTED, file_.path.string(), ": ", Key("rope.scaling.type"), " is \"", scaling,
                        "\", needs none or yarn");
        }
        RopeTable &table = config_.ropes[FULL_ATTENTION];
        MKI_ASSIGN_OR_RETURN(table, scaling == "yarn" ? ReadYarn(theta)
                                                      : Result<RopeTable>(RopeTable::OfBase(theta, config_.headSize)));
        MKI_RETURN_IF_ERROR(file_.tensors.contains("rope_freqs.weight") ? DivideFrequencies(table.frequencies)
                                                                        : Status());
        config_.ropes[WINDOW_ATTENTION] = table;
        return {};
    }

    // Llama 3's scaling comes as a divisor for each pair.
    Status DivideFrequencies(std::vector<double> &frequencies) const
    {
        MKI_ASSIGN_OR_RETURN(const StoredTensor stored, Find("rope_freqs.weight"));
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
    if (!std::set<std::string_view>{"llama", "qwen2", "qwen3", "gpt2", "qwen3moe", "granitemoe", "gpt-oss"}.contains(
            architecture)) {
        return Fail(ErrorCode::UNSUPPORTED, path.string(), ": general.architecture is \"", architecture,
                    "\", needs llama, qwen2, qwen3, gpt2, qwen3moe, granitemoe or gpt-oss");
    }
    return GgufConfigReader(file, architecture).Read();
}

} // namespace Llm
