#pragma once

/// Marks what a public header declares and a library defines. All other symbols are hidden.
#define MKI_API [[gnu::visibility("default")]]

/// Marks what is exported only because mki's own bindings, harness, command or tests call it.
#define MKI_INTERNAL_API MKI_API
