#pragma once

#include "asdops/program/graph.h"

namespace Mki::Detail {

/// Merges nodes where that saves a pass over memory, and keeps the bits of every result. A node with a pin or a tile,
/// or whose kernel comes from a plug-in, stays as it is. The calls have their target.
void Fuse(Graph &graph);

} // namespace Mki::Detail
