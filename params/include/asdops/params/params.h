#pragma once

#include "asdops/params/elewise.h"
#include "asdops/params/embedding_backward.h"
#include "asdops/params/fill.h"
#include "asdops/params/gather.h"
#include "asdops/params/masked_fill.h"
#include "asdops/params/mat_mul.h"
#include "asdops/params/multinomial.h"
