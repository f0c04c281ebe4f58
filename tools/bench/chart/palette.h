#pragma once

#include <string_view>

namespace Mki::Tools {

/// CSS variables. A chart paints its own background, since the page around it may not follow the reader's scheme.
inline constexpr std::string_view kPalette = R"(
:root { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #dfe3e8; --gain: #2a6fdb; --loss: #c9480a;
        --limit: #1a8f78 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14181f; --ink: #e6edf3; --faint: #9da7b3; --rule: #30363f; --gain: #5b9bf8; --loss: #ff8b4d;
          --limit: #3cbfa4 }
})";

} // namespace Mki::Tools
