#pragma once

#include <functional>

#include "mki/stream.h"
#include "mki/utils/function_ref.h"

namespace Llm {

/// Launches a captured graph on its stream.
using Replay = std::function<Mki::Status()>;

/// Records the launches of `work` on a GPU's stream as a CUDA graph, without running them.
Mki::Result<Replay> CaptureGraph(const Mki::Stream &stream, Mki::FunctionRef<Mki::Status()> work);

} // namespace Llm
