#pragma once

#include "examples/llm/config.h"
#include "op_desc/json_cursor.h"

namespace Llm {

/// The limit of a multiplier in a config.
inline constexpr double kMaxMultiplier = 1e9;
inline constexpr AsdOps::OpParam::Activation kActivationOfGptOss = {AsdOps::OpParam::Activation::ACTIVATION_SWIGLU,
                                                                    1.702F, 7.0F, 1};

/// Reads the config of a language model, by its `model_type`. A model that also sees images has that as `text_config`.
Mki::Result<ModelConfig> ReadArchitecture(const Mki::JsonCursor &root);

} // namespace Llm
