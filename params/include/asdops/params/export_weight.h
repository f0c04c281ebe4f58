#pragma once

#include "mki/fields.h"

namespace AsdOps::OpParam {

/// `packed → codes`. Undoes ImportWeight for a GGUF type, and PackWeight for `PACK_NATIVE`.
///
/// A GGUF type gives uint8 `[N, bytes of a row]`, which are exactly the bytes that a GGUF file has for that weight. A
/// native weight gives its floats, `[N, K]`. A leading axis of experts is kept.
struct ExportWeight {};
MKI_FIELDS(ExportWeight);

} // namespace AsdOps::OpParam
