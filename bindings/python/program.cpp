#include "bindings/python/program.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/common/json_program.h"
#include "bindings/python/arguments.h"
#include "bindings/python/helpers.h"
#include "bindings/python/released_gil.h"
#include "bindings/python/values.h"
#include "op_desc/json/program_json.h"

namespace Mki::Python {
namespace {

using Bindings::JsonProgram;

// An array as a program sees it, for as long as it is held.
struct Held {
    Tensor tensor = {};
    nb::object array = {};
    nb::object keeper = {};
    ArrayKind kind = {};
    bool isArray = false; // and no packed weight

    /// The token count that its dims imply, if they depend on it. The program checks all the rest.
    std::optional<int64_t> Tokens(const DeclaredTensor &declared) const
    {
        for (size_t axis = 0; axis < std::min(tensor.desc.Rank(), declared.dims.size()); ++axis) {
            if (const Extent extent = declared.dims[axis]; extent.perToken != 0) {
                return (tensor.desc.dims[axis] - extent.fixed) / extent.perToken;
            }
        }
        return std::nullopt;
    }
};

class PythonProgram {
public:
    PythonProgram(JsonProgram program, TokenRange tokens) : program_(std::move(program)), tokens_(tokens)
    {
        for (size_t index = 0; const DeclaredTensor &declared : program_.Declared()) {
            indices_.emplace(declared.name, index);
            if (declared.role != TensorRole::INPUT) {
                written_.push_back(index);
            }
            ++index;
        }
        bound_.resize(program_.Declared().size());
    }

    void Bind(const nb::kwargs &arrays)
    {
        const Use use(*this);
        for (const auto [key, array] : arrays) {
            const size_t index = IndexOf(key);
            Held held = Hold(index, array);
            Check(program_.Get().Bind(Declared(index).name, held.tensor));
            bound_[index] = std::move(held);
        }
    }

    nb::object Run(const nb::kwargs &arrays)
    {
        const Use use(*this);
        for (const auto [key, array] : arrays) {
            const size_t index = IndexOf(key);
            given_.emplace_back(index, Hold(index, array));
        }
        const Held *first = FirstArray();
        const nb::handle like = first != nullptr ? first->array.ptr() : nullptr;
        const ArrayKind kind = first != nullptr ? first->kind : ArrayKind();
        SVector<nb::object> outputs;
        SVector<std::pair<size_t, size_t>> exported; // among the outputs, and among the given
        for (const size_t index : written_) {
            const Held *held = Find(index);
            if (held != nullptr && held->kind.GetLibrary() == Library::TORCH) {
                helpers.noteTorchWrite(held->array);
            }
            if (Declared(index).role == TensorRole::OUTPUT) {
                if (held == nullptr && !Allocate(index, kind)) {
                    exported.push_back({outputs.size(), given_.size() - 1});
                }
                outputs.push_back(Find(index)->array);
            }
        }
        Check(Launch(!exported.empty()));
        for (const auto &[output, place] : exported) {
            outputs[output] = Adopt(outputs[output], given_[place].second.tensor.desc, like, Handle());
        }
        return Together(outputs);
    }

    void Synchronize()
    {
        const Use use(*this);
        Check([this] {
            const ReleasedGil released;
            return program_.Get().Synchronize();
        }());
    }

    const CompiledProgram &Get() { return program_.Get(); }

private:
    // A run releases the GIL, and so could meet another.
    class Use {
    public:
        explicit Use(PythonProgram &program) : program_(program)
        {
            if (std::exchange(program.isInUse_, true)) {
                Raise(PyExc_RuntimeError, "the program is running on another thread; compile one for each");
            }
        }
        Use(const Use &) = delete;
        Use &operator=(const Use &) = delete;
        ~Use()
        {
            program_.given_.clear();
            program_.isInUse_ = false;
        }

    private:
        PythonProgram &program_;
    };

    static nb::object Together(SVector<nb::object> &outputs)
    {
        if (outputs.size() <= 1) {
            return outputs.empty() ? nb::none() : std::move(outputs[0]);
        }
        nb::list all;
        for (const nb::object &output : outputs) {
            all.append(output);
        }
        return nb::tuple(all);
    }

    const DeclaredTensor &Declared(size_t index) const { return program_.Declared()[index]; }
    StreamHandle Handle() const { return program_.GetStream().Handle(); }

    size_t IndexOf(nb::handle key) const
    {
        const std::string_view name = ToText(key, "a keyword");
        const auto found = indices_.find(name);
        if (found == indices_.end()) {
            std::vector<std::string_view> names;
            std::ranges::transform(program_.Declared(), std::back_inserter(names), &DeclaredTensor::name);
            Raise(PyExc_TypeError, "the program has no input, state or output \"", name, "\"", DidYouMean(name, names));
        }
        return found->second;
    }

    Held Hold(size_t index, nb::handle array) const
    {
        const DeclaredTensor &declared = Declared(index);
        if (array.type().is(nb::type<PackedWeight>())) {
            const auto &weight = nb::cast<const PackedWeight &>(array);
            Check(program_.CheckDevice(declared.name, weight.device));
            return {weight.tensor, nb::borrow(array)};
        }
        Held held = {.array = nb::borrow(array), .isArray = true};
        ArrayView view;
        try {
            held.kind = ArrayKind::Of(array);
            if (held.kind.GetLibrary() == Library::NUMBER) {
                Raise(PyExc_TypeError, "it is a number, needs an array");
            }
            view = held.kind.View(array, Handle());
        } catch (nb::python_error &error) {
            RaiseAt(error, declared.name);
        }
        if (declared.role != TensorRole::INPUT && !view.isWritable) {
            Raise(PyExc_ValueError, declared.name, ": the program writes it, but it is read-only");
        }
        Check(program_.CheckDevice(declared.name, Unwrap(Bindings::ToDevice(view.tensor.device))));
        Check(Bindings::ReadTensor(view.tensor, held.tensor).At(declared.name), ErrorCode::UNSUPPORTED);
        held.keeper = std::move(view.keeper);
        return held;
    }

    const Held *Find(size_t index) const
    {
        const auto given = std::ranges::find(given_, index, &Given::first);
        return given != given_.end() ? &given->second : bound_[index].array.is_valid() ? &bound_[index] : nullptr;
    }

    const Held *FirstArray() const
    {
        const auto given = std::ranges::find_if(given_, [](const Given &each) { return each.second.isArray; });
        const auto bound = given != given_.end() ? bound_.end() : std::ranges::find_if(bound_, &Held::isArray);
        return given != given_.end() ? &given->second : bound != bound_.end() ? &*bound : nullptr;
    }

    // A count outside the program's range is left for the run to refuse.
    int64_t CountTokens() const
    {
        std::optional<int64_t> tokens;
        for (size_t i = 0; !tokens && i < given_.size(); ++i) {
            tokens = given_[i].second.Tokens(Declared(given_[i].first));
        }
        for (size_t i = 0; !tokens && i < bound_.size(); ++i) {
            tokens = bound_[i].Tokens(Declared(i));
        }
        return std::clamp(tokens.value_or(tokens_.max), tokens_.min, tokens_.max);
    }

    // Returns whether that library has made it.
    bool Allocate(size_t index, const ArrayKind &kind)
    {
        const Device device = program_.GetStream().GetDevice();
        const TensorDesc desc = {.dtype = Declared(index).dtype, .dims = DimsAt(Declared(index).dims, CountTokens())};
        NewArray made = kind.Allocate(desc, device, Handle());
        const bool isOfLibrary = made.array.is_valid();
        if (!isOfLibrary) {
            made = NewExportedArray(desc, device);
        }
        given_.emplace_back(index, Held{{desc, made.data, desc.ByteSize()}, std::move(made.array)});
        return isOfLibrary;
    }

    Status Launch(bool waits)
    {
        bindings_.clear();
        for (const auto &[index, held] : given_) {
            bindings_.push_back({Declared(index).name, held.tensor});
        }
        const ReleasedGil released;
        MKI_RETURN_IF_ERROR(program_.Get().Run(bindings_));
        return waits ? program_.Get().Synchronize() : Status();
    }

    using Given = std::pair<size_t, Held>;

    JsonProgram program_;
    TokenRange tokens_;
    std::unordered_map<std::string_view, size_t> indices_;
    std::vector<size_t> written_; // the states and outputs
    std::vector<Held> bound_;
    std::vector<Given> given_; // to the present run
    std::vector<Binding> bindings_;
    bool isInUse_ = false;
};

PythonProgram CompileJson(const std::string &json, const std::string &device, nb::handle stream,
                          nb::handle communicator)
{
    helpers.FollowTorch();
    const Case described = Unwrap(Bindings::ParseProgram(json));
    auto queue = Unwrap(Bindings::Queue::Create(Unwrap(Device::Parse(device)), ToStream(stream).value_or(nullptr),
                                                ToCommunicator(communicator)));
    return {Unwrap(JsonProgram::Compile(described, std::move(queue))), described.program->program.GetTokens()};
}

std::string ExplainJson(const std::string &json, const std::string &targetName, std::optional<int64_t> tokens)
{
    helpers.FollowTorch();
    const Case described = Unwrap(Bindings::ParseProgram(json));
    const Target target = Unwrap(Bindings::TargetNamed(targetName));
    const Result<ProgramExplanation> explanation =
        described.program->program.Explain(OptionsOf(described, target), tokens.value_or(described.program->tokens));
    return ToString(Detail::ProgramToJson(described, target.device, explanation));
}

// The text as strict JSON, once it has passed as a program.
std::string ReadProgramJson(const nb::bytes &bytes, const std::string &origin)
{
    const std::string_view text(bytes.c_str(), bytes.size());
    Check(Bindings::ParseProgram(text, origin).GetStatus());
    return ToString(Unwrap(JsonDocument::ParseTyped(text, origin)).Root());
}

} // namespace

void BindProgram(nb::module_ &module)
{
    nb::class_<PythonProgram>(module, "CompiledProgram",
                              "A program with its plans, arena and scratch. It serves one thread at a time.",
                              nb::is_final())
        .def("bind", &PythonProgram::Bind, "Gives tensors their arrays, by name, until they are bound again.")
        .def("__call__", &PythonProgram::Run,
             "Runs it with these arrays and the bound ones, and returns its output or a tuple of them.")
        .def("synchronize", &PythonProgram::Synchronize,
             "Waits for its runs on a GPU, and raises any error found in tensor data.")
        .def_prop_ro("arena_bytes", [](PythonProgram &program) { return program.Get().GetArenaBytes(); })
        .def_prop_ro("scratch_bytes", [](PythonProgram &program) { return program.Get().GetScratchBytes(); });
    module.def("compile_json", CompileJson, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
    module.def("explain_program_json", ExplainJson, nb::arg(), nb::arg(), nb::arg().none());
    module.def("read_program_json", ReadProgramJson);
}

} // namespace Mki::Python
