// Linked into every executable of a sanitized build, so that it needs no environment variables.

// NOLINTBEGIN(readability-identifier-naming): the sanitizers look for these names
extern "C" {

// An allocation that is too large must fail as it does without a sanitizer, since the library reports that.
const char *__asan_default_options() { return "allocator_may_return_null=1"; }
const char *__ubsan_default_options() { return "print_stacktrace=1"; }
const char *__lsan_default_options() { return "print_suppressions=0"; }
// LLVM's OpenMP runtime never frees its own state.
const char *__lsan_default_suppressions() { return "leak:kmp_\n"; }
}
// NOLINTEND(readability-identifier-naming)
