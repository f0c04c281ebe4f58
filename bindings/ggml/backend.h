#pragma once

#include <ggml-backend.h>

namespace Mki::Ggml {

/// What runs graphs. It serves one thread at a time, and ggml frees it.
ggml_backend_t CreateBackend(ggml_backend_dev_t device);
void SetThreads(ggml_backend_t backend, int threads);
/// It is asked before each call.
void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void *data);

} // namespace Mki::Ggml
