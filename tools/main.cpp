// The command line of `mki`.
#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <memory>
#include <new>

#include "asdops/plugin.h"
#include "mki/communicator.h"
#include "mki/threads.h"
#include "mki/version.h"
#include "op_desc/tuning.h"
#include "test_utils/sweep.h"
#include "tools/commands/commands.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

using Action = std::function<Result<ExitStatus>()>;

void DeclareDevice(CLI::App &app, std::string &device)
{
    const auto checkDevice = [](const std::string &text) { return Device::Parse(text).GetStatus().Message(); };
    app.add_option("--device", device, "cpu (the default), cuda or cuda:N")->check(checkDevice);
}

CLI::Option *DeclareAgainst(CLI::App &app, std::string &against)
{
    return app.add_option("--against", against, "Compare with the CPU kernels instead of LibTorch")
        ->check(CLI::IsMember({"cpu"}, CLI::ignore_case));
}

void DeclareCaseOptions(CLI::App &app, CaseOptions &options)
{
    app.add_option("paths", options.paths, "Case files, or folders of them")->required()->type_name("PATH");
    app.add_option("--filter", options.filter, "Only the cases with this text in their names");
    DeclareDevice(app, options.device);
    app.add_option("--threads", options.threads, "CPU threads, for the cases that set none")
        ->check(CLI::Range(1, Target::kMaxWorkers));
}

void Declare(CLI::App &app, OpsOptions &options)
{
    app.add_option("name", options.name, "One operation, to show in full");
}

void Declare(CLI::App &app, RunOptions &options)
{
    DeclareCaseOptions(app, options);
    app.add_option("--save", options.saveFolder, "Write each case's outputs there, as safetensors")->type_name("DIR");
    app.add_option("--junit", options.junitFile, "Write a JUnit report")->type_name("FILE");
    CLI::Option *noCheck = app.add_flag("--no-check", options.noCheck, "Do not check the outputs");
    DeclareAgainst(app, options.against)->excludes(noCheck);
}

void Declare(CLI::App &app, ExplainOptions &options)
{
    DeclareCaseOptions(app, options);
    app.add_option("--target", options.target,
                   "Plan for a GPU that need not be here: a100, h100, h200, l40s or rtx4090")
        ->excludes("--device");
    app.add_flag("--all", options.allRows, "Also list the whole tiling, and every kernel's verdict");
    app.add_flag("--dot", options.dot, "Draw the programs among the cases, in Graphviz's language");
}

void Declare(CLI::App &app, CheckOptions &options)
{
    app.add_option("name", options.name, "One operation or one kernel; the default is all");
    app.add_option("--filter", options.filter, "Only the kernels with this text in their names");
    DeclareDevice(app, options.device);
    DeclareAgainst(app, options.against);
    app.add_option("--seed", options.seed, "Another seed gives other cases")->capture_default_str();
    app.add_option("--effort", options.effort, "Multiplies the number of cases")
        ->capture_default_str()
        ->check(CLI::Range(int64_t{1}, Test::SweepOptions::kMaxEffort));
    app.add_option("--sizes", options.sizes, "Whether some cases have a model's sizes; a real GPU's default is real")
        ->check(CLI::IsMember({"small", "real"}));
}

void Declare(CLI::App &app, BenchOptions &options)
{
    DeclareCaseOptions(app, options);
    app.get_option("paths")->required(false)->description("Case files, or folders of them; with --sweep, operations");
    app.add_option("--seconds", options.seconds, "Time spent timing each case: 1, or 0.1 in a sweep");
    CLI::Option *html = app.add_option("--html", options.htmlFile, "Write a report with bars")->type_name("FILE");
    CLI::Option *svg = app.add_option("--svg", options.svgFile, "Write the bars as a picture")->type_name("FILE");
    CLI::Option *sweep = app.add_flag("--sweep", options.sweeps, "Draw seeded shapes for those operations, or for all");
    app.add_option("--seed", options.sweep.seed, "Another seed gives other cases")->capture_default_str()->needs(sweep);
    app.add_option("--effort", options.sweep.effort, "Multiplies the number of cases")
        ->capture_default_str()
        ->check(CLI::Range(int64_t{1}, SweepRequest::kMaxEffort))
        ->needs(sweep);
    app.add_option("--sizes", options.sweep.sizes, "Only some of tiny,small,medium,large,huge")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(sweep);
    app.add_option("--save-cases", options.casesFile, "Write the drawn cases to a case file instead of timing them")
        ->type_name("FILE")
        ->needs(sweep)
        ->excludes(html, svg);
}

void Declare(CLI::App &app, TuneOptions &options)
{
    DeclareCaseOptions(app, options);
    app.add_option("--out", options.outFile, "The tuning file to write, or to add to")
        ->type_name("FILE")
        ->capture_default_str();
    app.add_option("--seconds", options.seconds, "Time spent timing each call")->capture_default_str();
}

void DeclarePlugins(CLI::App &app, std::vector<std::string> &files)
{
    const auto add = [&files](const std::string &file) { files.push_back(file); };
    app.add_option_function<std::string>("--plugin", add, "Load a plug-in first; it may be repeated")
        ->type_name("FILE")
        ->trigger_on_parse();
}

template <class Options>
void AddCommand(CLI::App &app, Action &chosen, Result<ExitStatus> (*run)(const Options &), const char *name,
                const char *description)
{
    const auto options = std::make_shared<Options>();
    CLI::App &command = *app.add_subcommand(name, description);
    Declare(command, *options);
    command.add_flag("--json", options->json, "Print only JSON");
    command.callback([&chosen, run, options] { chosen = [run, options] { return run(*options); }; });
}

Status RefuseUnknownCommand(const CLI::App &app, std::string_view word)
{
    std::vector<std::string_view> names;
    for (const CLI::App *command : app.get_subcommands(nullptr)) {
        names.emplace_back(command->get_name());
    }
    return InvalidArgument("no command is called \"", word, "\"", DidYouMean(word, names));
}

Result<ExitStatus> Main(int argc, char **argv)
{
    CLI::App app("Lists, runs, explains, times and tunes the operations of mki.", "mki");
    app.set_version_flag("--version", StrCat("mki ", Version()));
    app.require_subcommand(1);
    app.footer("Exit status: 0 if nothing failed, 1 if a case failed or none was checked, 2 for an unusable command "
               "line or file.");
    Action chosen;
    AddCommand(app, chosen, OpsCommand, "ops", "List operations, their parameters and their kernels");
    AddCommand(app, chosen, RunCommand, "run", "Run and check cases");
    AddCommand(app, chosen, ExplainCommand, "explain", "Say which kernel each case gets, and why");
    AddCommand(app, chosen, BenchCommand, "bench", "Check cases, then time them beside LibTorch and the hardware");
    AddCommand(app, chosen, CheckCommand, "check", "Sweep every kernel over dtypes, shapes, layouts and promises");
    AddCommand(app, chosen, TuneCommand, "tune", "Time kernels and tiles, and write the winners to a tuning file");
    std::string tuningFile;
    for (const char *name : {"run", "explain", "bench"}) {
        app.get_subcommand(name)
            ->add_option("--tuning", tuningFile, "Load a tuning file")
            ->type_name("FILE")
            ->envname("MKI_TUNING");
    }
    std::vector<std::string> plugins;
    DeclarePlugins(app, plugins);
    for (CLI::App *command : app.get_subcommands(nullptr)) {
        DeclarePlugins(*command, plugins);
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success &helpOrVersion) {
        app.exit(helpOrVersion);
        return ExitStatus::SUCCESS;
    } catch (const CLI::ParseError &error) {
        if (app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-') {
            return RefuseUnknownCommand(app, argv[1]);
        }
        return InvalidArgument(error.what(), "; see --help");
    }
    for (const std::string &file : plugins) {
        MKI_RETURN_IF_ERROR(LoadPlugin(file));
    }
    if (!tuningFile.empty()) { // after the plug-ins, whose kernels it may name
        MKI_RETURN_IF_ERROR(LoadTuning(tuningFile));
    }
    return chosen();
}

} // namespace
} // namespace Mki::Tools

int main(int argc, char **argv)
{
    using namespace Mki::Tools;
    Mki::RestartWithShortSpins(argv);
    ExitStatus exitStatus = ExitStatus::SUCCESS;
    const Mki::Status status = Mki::FinishAsRank([&]() -> Mki::Status {
        try {
            MKI_ASSIGN_OR_RETURN(exitStatus, Main(argc, argv));
        } catch (const std::bad_alloc &) {
            return Mki::Fail(Mki::ErrorCode::RESOURCE_EXHAUSTED, "out of memory");
        }
        return std::cout.flush() ? Mki::Status() : Mki::InvalidArgument("cannot write to standard output");
    }());
    if (!status.Ok()) {
        std::cerr << "mki: " + Printable(status.Message()) + '\n';
    }
    return static_cast<int>(status.Ok() ? exitStatus : ExitStatus::UNUSABLE);
}
