#pragma once

/// `MKI_FOR_EACH(M, context, a, b)` is `M(context, a) M(context, b)`, for up to 64 items.
#define MKI_FOR_EACH(macro, context, ...) __VA_OPT__(MKI_RESCAN(MKI_FOR_EACH_STEP(macro, context, __VA_ARGS__)))

// A macro cannot call itself, so each step leaves the next one unexpanded and the rescans pick it up.
#define MKI_FOR_EACH_STEP(macro, context, item, ...)                                                                   \
    macro(context, item) __VA_OPT__(MKI_FOR_EACH_NEXT MKI_PARENTHESES(macro, context, __VA_ARGS__))
#define MKI_FOR_EACH_NEXT() MKI_FOR_EACH_STEP
#define MKI_PARENTHESES ()
#define MKI_RESCAN(...) MKI_RESCAN_16(MKI_RESCAN_16(MKI_RESCAN_16(MKI_RESCAN_16(__VA_ARGS__))))
#define MKI_RESCAN_16(...) MKI_RESCAN_4(MKI_RESCAN_4(MKI_RESCAN_4(MKI_RESCAN_4(__VA_ARGS__))))
#define MKI_RESCAN_4(...) MKI_RESCAN_1(MKI_RESCAN_1(MKI_RESCAN_1(MKI_RESCAN_1(__VA_ARGS__))))
#define MKI_RESCAN_1(...) __VA_ARGS__
