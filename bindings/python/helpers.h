#pragma once

#include <dlpack/dlpack.h>

#include "bindings/python/errors.h"

namespace Mki::Python {

/// The Python objects that calls use: the functions of `mki._libraries`, which knows the ways of NumPy and PyTorch, and
/// constants. They are never released, since static destructors run after the interpreter has gone.
struct Helpers {
    nb::handle libraryOf, toBuiltin, newNumpyArray, rawBits, isTorchGradEnabled, noteTorchWrite, adopt;
    nb::handle checkTorchModes, followTorchThreads, torchName, storageOffsetName, showToTorch, symbolicType;
    nb::handle requiresGradName, isNegName, dlpackName, dlpackKeywords, dlpackVersion;

    /// When the module is imported: a function's own static would hold a lock while Python switches threads.
    void Load()
    {
        const nb::module_ module = nb::module_::import_("mki._libraries");
        const auto function = [&module](const char *name) { return nb::getattr(module, name).release(); };
        libraryOf = function("library_of");
        toBuiltin = function("to_builtin");
        newNumpyArray = function("new_numpy_array");
        rawBits = function("raw_bits");
        isTorchGradEnabled = function("is_torch_grad_enabled");
        noteTorchWrite = function("note_torch_write");
        adopt = function("adopt");
        checkTorchModes = function("check_torch_modes");
        followTorchThreads = function("follow_torch_threads");
        showToTorch = function("show_to_torch");
        symbolicType = function("Symbolic");
        torchName = PyUnicode_InternFromString("torch");
        storageOffsetName = PyUnicode_InternFromString("storage_offset");
        requiresGradName = PyUnicode_InternFromString("requires_grad");
        isNegName = PyUnicode_InternFromString("is_neg");
        dlpackName = PyUnicode_InternFromString("__dlpack__");
        dlpackKeywords = nb::make_tuple(nb::steal(PyUnicode_InternFromString("stream")),
                                        nb::steal(PyUnicode_InternFromString("max_version")),
                                        nb::steal(PyUnicode_InternFromString("copy")))
                             .release();
        dlpackVersion = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION).release();
    }

    /// From now on, this thread obeys `torch.set_num_threads`, if PyTorch is loaded.
    void FollowTorch() const
    {
        thread_local bool follows = false;
        if (!follows && PyDict_Contains(PyImport_GetModuleDict(), torchName.ptr()) == 1) {
            follows = followTorchThreads().is(Py_True);
        }
    }
};

inline Helpers helpers;

} // namespace Mki::Python
