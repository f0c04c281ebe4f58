#include "asdops/program/graph.h"

namespace Mki::Detail {

bool Graph::IsWhole(size_t value) const
{
    const Form *form = &FormOf(value);
    while (form->kind == Form::RESHAPE) {
        form = &forms[form->parent];
    }
    return form->kind == Form::WHOLE && form->base.strides.empty();
}

Status Graph::Locate(const Status &status) const
{
    return status.Ok() || name.empty() ? status : status.At(StrCat("program \"", name, "\""));
}

Status Graph::AtCount(const Status &status, int64_t count) const
{
    return status.Ok() || tokens.min == tokens.max ? status : status.At(StrCat("with a token count of ", count));
}

} // namespace Mki::Detail
