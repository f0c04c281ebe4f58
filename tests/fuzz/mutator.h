#pragma once

#include <cstddef>
#include <string>

#include "tests/fuzz/targets.h"

namespace Mki::Fuzz {

/// Nearly every change of bytes ends in a syntax error. This also makes changes that keep a file well-formed: to one
/// value of its JSON, and to a header together with its length.
std::string Mutate(const FuzzTarget &target, const std::string &bytes, size_t maxBytes, unsigned seed);

} // namespace Mki::Fuzz
