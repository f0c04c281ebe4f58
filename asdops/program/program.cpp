#include "asdops/program.h"

#include <array>

#include "asdops/program/bindings.h"
#include "asdops/program/graph_cache.h"
#include "asdops/program/recorder.h"
#include "mki/communicator.h"
#include "mki/internal/hooks.h"

namespace Mki {

struct CompiledProgram::State {
    static Result<std::unique_ptr<State>> Create(const Detail::Graph &graph, const ProgramOptions &options)
    {
        constexpr size_t kMaxGraphs = 4096;
        if (options.maxGraphs > kMaxGraphs) {
            return InvalidArgument("maxGraphs is ", options.maxGraphs, ", above the limit of ", kMaxGraphs);
        }
        MKI_ASSIGN_OR_RETURN(Detail::Bindings bindings, Detail::Bindings::For(graph));
        MKI_ASSIGN_OR_RETURN(Detail::Schedule schedule, Detail::Schedule::Of(graph, options));
        // NCCL needs all ranks to replay the same capture, and each rank's cache would follow its own addresses.
        const bool hasPeers = options.communicator != nullptr && options.communicator->Size() > 1;
        Detail::GraphCache graphs(options.target.IsCpu() || hasPeers ? 0 : options.maxGraphs, graph.storages.size());
        auto state = std::make_unique<State>(State{std::move(schedule), std::move(bindings), std::move(graphs)});
        MKI_RETURN_IF_ERROR(state->Allocate(options));
        return state;
    }

    Status Allocate(const ProgramOptions &options)
    {
        const Device &device = options.target.device;
        if (options.stream == nullptr) {
            MKI_ASSIGN_OR_RETURN(ownStream, Stream::Create(device));
        } else if (options.stream->GetDevice() != device) {
            return InvalidArgument("the stream is of ", options.stream->GetDevice(), ", but the target is ", device);
        }
        MKI_ASSIGN_OR_RETURN(arena, Buffer::Allocate(schedule.GetArenaBytes(), device));
        MKI_ASSIGN_OR_RETURN(scratch, Buffer::Allocate(schedule.GetScratchBytes(), device));
        run = {options.stream != nullptr ? options.stream : &ownStream,
               options.executor,
               {scratch.Data(), scratch.Size()},
               options.communicator};
        for (size_t storage = 0; storage < schedule.GetGraph().storages.size(); ++storage) {
            memory.push_back(arena.Data() + schedule.ArenaOffsetOf(storage));
        }
        return {};
    }

    Status Run(std::span<const Binding> given)
    {
        MKI_RETURN_IF_ERROR(bindings.Apply(given, schedule, memory));
        const auto launchNodes = [this] { return schedule.Launch(memory, run); };
        if (MayBeObserved() && IsObserved()) { // a graph would hide the launches from a recording or a trace
            const std::string &name = schedule.GetGraph().name;
            return ObserveSpan(name.empty() ? "program" : name, launchNodes);
        }
        const Stream &stream = *run.stream;
        if (!graphs.IsEnabled() || !CudaGraph::CanCapture(stream)) {
            return launchNodes();
        }
        return graphs.Launch(schedule.GetTokens(), memory, stream, launchNodes);
    }

    Status Locate(const Status &status) const { return schedule.GetGraph().Locate(status); }

    Detail::Schedule schedule;
    Detail::Bindings bindings;
    Detail::GraphCache graphs;
    Stream ownStream = {};
    Buffer arena = {};
    Buffer scratch = {};
    RunInfo run = {};
    std::vector<std::byte *> memory = {}; // the address of each storage
};

CompiledProgram::CompiledProgram(std::unique_ptr<State> state) : state_(std::move(state)) {}
CompiledProgram::CompiledProgram(CompiledProgram &&) noexcept = default;
CompiledProgram &CompiledProgram::operator=(CompiledProgram &&) noexcept = default;
CompiledProgram::~CompiledProgram() = default;

Status CompiledProgram::Bind(std::string_view name, const Tensor &tensor)
{
    return state_->Locate(state_->bindings.Bind(name, tensor));
}

Status CompiledProgram::Run(std::span<const Binding> bindings) { return state_->Locate(state_->Run(bindings)); }
Status CompiledProgram::Synchronize() { return state_->Locate(GetStream().Synchronize()); }
Stream &CompiledProgram::GetStream() { return *state_->run.stream; }
size_t CompiledProgram::GetArenaBytes() const { return state_->schedule.GetArenaBytes(); }
size_t CompiledProgram::GetScratchBytes() const { return state_->schedule.GetScratchBytes(); }

Program::Program(std::string name, TokenRange tokens)
    : recorder_(std::make_unique<Detail::Recorder>(std::move(name), tokens))
{
}
Program::Program(Program &&) noexcept = default;
Program &Program::operator=(Program &&) noexcept = default;
Program::~Program() = default;

Value Program::Input(std::string_view name, TensorDType dtype, const ProgramDims &dims, const Dims &strides)
{
    return recorder_->Declare(name, TensorRole::INPUT, {.dtype = dtype, .strides = strides}, dims);
}

Value Program::Input(std::string_view name, const TensorDesc &desc)
{
    return recorder_->Declare(name, TensorRole::INPUT, desc, ToProgramDims(desc.dims));
}

Value Program::State(std::string_view name, TensorDType dtype, const ProgramDims &dims, const Dims &strides)
{
    return recorder_->Declare(name, TensorRole::STATE, {.dtype = dtype, .strides = strides}, dims);
}

Value Program::State(std::string_view name, const TensorDesc &desc)
{
    return recorder_->Declare(name, TensorRole::STATE, desc, ToProgramDims(desc.dims));
}

void Program::Output(std::string_view name, const Value &value) { recorder_->Output(name, value); }

Values Program::Call(std::string_view opName, const Any &param, const std::vector<Value> &inputs,
                     const NodeOptions &options)
{
    return recorder_->Call(opName, param, inputs, options);
}

const Status &Program::GetStatus() const { return recorder_->GetStatus(); }
TokenRange Program::GetTokens() const { return recorder_->GetGraph().tokens; }

Result<CompiledProgram> Program::Compile(const ProgramOptions &options) const
{
    MKI_RETURN_IF_ERROR(GetStatus());
    const Detail::Graph &graph = recorder_->GetGraph();
    Result<std::unique_ptr<CompiledProgram::State>> state = CompiledProgram::State::Create(graph, options);
    MKI_RETURN_IF_ERROR(graph.Locate(state.GetStatus()));
    return CompiledProgram(std::move(*state));
}

Result<ProgramExplanation> Program::Explain(const ProgramOptions &options, int64_t tokens) const
{
    MKI_RETURN_IF_ERROR(GetStatus());
    const Detail::Graph &graph = recorder_->GetGraph();
    MKI_RETURN_IF_ERROR(graph.Locate(Detail::Bindings::For(graph).GetStatus()));
    Result<Detail::Schedule> schedule = Detail::Schedule::Of(graph, options);
    MKI_RETURN_IF_ERROR(graph.Locate(schedule.Ok() ? schedule->SetTokens(tokens) : schedule.GetStatus()));
    return schedule->Explain();
}

std::string ToString(TensorRole role)
{
    constexpr std::array kNames = {"input", "state", "output", "intermediate"};
    return kNames.at(static_cast<size_t>(role));
}

} // namespace Mki
