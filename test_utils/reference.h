#pragma once

// What LibTorch says about a call. It lives in the module mki_goldens, which is loaded from beside this library on
// first use. Without the module, all that needs it is UNSUPPORTED.

#include <cstdint>
#include <functional>
#include <string>

#include "mki/export.h"
#include "test_utils/golden.h"
#include "test_utils/guarded_run.h"

namespace Mki::Test {

/// Computes the outputs once, into the memory that it was made for.
using Baseline = std::function<Status()>;

/// The right answer to an operation's calls, and the fastest other way to it. Its functions get valid calls only, and
/// may throw.
struct Reference {
    std::string opName = {};
    Status (*golden)(const GoldenContext &) = nullptr;
    Result<Baseline> (*baseline)(const GoldenContext &) = nullptr; ///< Optional.
};

/// Adds the reference of a new operation, or replaces a built-in one.
MKI_API void RegisterReference(Reference reference);

/// Loads the module, or says why it cannot be loaded.
MKI_API Status LoadGoldens();

/// A call and the outputs that `RunGuarded` gave for it.
MKI_API GoldenContext ContextOfRun(const Operation &operation, const LaunchParam &call, const GuardedResult &result);

/// Checks the outputs, and the error in tensor data or its absence. A difference is CHECK_FAILED.
MKI_API Status CheckAgainstGolden(const GoldenContext &context);

/// LibTorch's fastest way to the same outputs, in the context's own memory. It has run once when it is returned.
/// LibTorch has one thread count for the process, so the last baseline made decides it.
MKI_API Result<Baseline> MakeBaseline(const GoldenContext &context, int32_t threads);

} // namespace Mki::Test

/// `MKI_EXPORT_REFERENCE(GatherOperation, .golden = …, .baseline = …)`: the fields of an operation's `Reference`.
/// It stands in the goldens module or in a plug-in, where the names of `Mki::Test` are visible.
#define MKI_EXPORT_REFERENCE(name, ...)                                                                                \
    extern "C" MKI_API void MkiReferenceOf##name(Reference &reference) { reference = {.opName = #name, __VA_ARGS__}; }
