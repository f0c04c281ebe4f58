#pragma once

// The ways in which codes lie in a chunk. A kernel is compiled for each, and reads the rest of an encoding at run time.

#include "mki/formats/encoding.h"

namespace AsdOps::Quant {

/// `Kind` is `IQ4_TABLE` for either table.
template <int Bits, Mki::CodeKind Kind = Mki::CodeKind::INTEGER> struct CodeLayout {
    static constexpr int kBits = Bits;
    static constexpr bool kHasTable = Kind == Mki::CodeKind::IQ4_TABLE;

    /// The same encoding, in a form from which the compiler can drop the branches for other layouts.
    MKI_HOST_DEVICE static Mki::Encoding Known(Mki::Encoding encoding)
    {
        encoding.codeBits = Bits;
        encoding.codes = kHasTable && encoding.codes != Kind ? Mki::CodeKind::FP4_TABLE : Kind;
        return encoding;
    }
};

using Float8Layout = CodeLayout<8, Mki::CodeKind::FLOAT8>;

/// Returns `visit.operator()<Layout>()`, for a quantised encoding other than float8.
template <class Visit> auto VisitIntegerLayout(const Mki::Encoding &encoding, const Visit &visit)
{
    switch (encoding.HasTable() ? 0 : encoding.codeBits) {
    case 0: return visit.template operator()<CodeLayout<4, Mki::CodeKind::IQ4_TABLE>>();
    case 4: return visit.template operator()<CodeLayout<4>>();
    case 5: return visit.template operator()<CodeLayout<5>>();
    case 6: return visit.template operator()<CodeLayout<6>>();
    default: return visit.template operator()<CodeLayout<8>>();
    }
}

} // namespace AsdOps::Quant
