#pragma once

#include "examples/llm/config.h"
#include "op_desc/json_cursor.h"

namespace Llm {

/// Reads the `quantization_config` of a config.json. What it says of activations is ignored, since they stay floats.
Mki::Result<Quantisation> ReadQuantisation(const Mki::JsonCursor &root);

} // namespace Llm
