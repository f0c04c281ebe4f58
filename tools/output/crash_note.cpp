#include "tools/output/crash_note.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <tuple>

namespace Mki::Tools {
namespace {

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
std::array<struct sigaction, kSignals.size()> earlierActions;
std::atomic<const char *> currentNote = nullptr;

void PrintNote()
{
    if (const char *text = currentNote.exchange(nullptr)) {
        std::ignore = write(STDERR_FILENO, text, std::strlen(text));
    }
}

void RestoreActions()
{
    for (size_t i = 0; i < kSignals.size(); ++i) {
        sigaction(kSignals[i], &earlierActions[i], nullptr);
    }
}

void OnSignal(int number, siginfo_t *info, void * /*context*/)
{
    PrintNote();
    RestoreActions();
    // A faulting instruction runs again, and so meets the earlier action with its own address. A sent signal does not.
    if (info->si_code <= 0) {
        std::ignore = raise(number);
    }
}

} // namespace

CrashNote::CrashNote()
{
    struct sigaction action = {};
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (size_t i = 0; i < kSignals.size(); ++i) {
        sigaction(kSignals[i], &action, &earlierActions[i]);
    }
    if (void *setCallback = dlsym(RTLD_DEFAULT, "__sanitizer_set_death_callback")) {
        reinterpret_cast<void (*)(void (*)())>(setCallback)(PrintNote);
    }
}

CrashNote::~CrashNote()
{
    currentNote = nullptr;
    RestoreActions();
}

void CrashNote::Set(std::string text)
{
    currentNote = nullptr;
    text_ = std::move(text);
    currentNote = text_.c_str();
}

} // namespace Mki::Tools
