#pragma once

// Kernels and operations from outside the library. docs/extend/plugins.md is the tutorial.

#include <filesystem>
#include <string>
#include <vector>

#include "mki/export.h"
#include "mki/operation.h"

namespace Mki {

/// The version of these headers. A plug-in loads only into the library of the version that it was compiled for.
inline constexpr const char *kHeaderVersion = "0.2.0";

/// All that one plug-in adds. Its names, families and functions must last as long as the process.
struct Plugin {
    struct AddedKernel {
        std::string opName;
        KernelRow row;
    };

    std::vector<OperationSpec> operations = {};
    std::vector<AddedKernel> kernels = {}; ///< They are tried in this order, before their operation's existing entries.
};

/// Adds all of the plug-in or, if a name is taken or a part is missing, none of it. Any thread may call it at any time.
///
/// From then on, calls by name select afresh in every `Context`. An `Operation` never changes: one that was looked up
/// before stays valid, with its old entries and their `Kernel`s, so look it up again to see the new ones.
MKI_API Status RegisterPlugin(const Plugin &plugin);

/// Loads a shared library that has `MKI_EXPORT_PLUGIN`, and registers it. It stays loaded unless it is refused.
MKI_API Status LoadPlugin(const std::filesystem::path &file);

/// What a loaded plug-in exports under that name, or null. The last one loaded comes first.
MKI_API void *FindPluginSymbol(const std::string &name);

} // namespace Mki

/// `MKI_EXPORT_PLUGIN(Describe)`, once in a shared library, for a function `Mki::Plugin Describe()`.
#define MKI_EXPORT_PLUGIN(describe)                                                                                    \
    extern "C" [[gnu::visibility("default")]] const char *MkiPluginVersion() { return ::Mki::kHeaderVersion; }         \
    extern "C" [[gnu::visibility("default")]] void MkiDescribePlugin(::Mki::Plugin &plugin) { plugin = (describe)(); }
