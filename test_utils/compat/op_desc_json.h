#pragma once

// JSON descriptions of calls are case files.

#include "op_desc/case.h"
#include "op_desc/param_json.h"
