//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// CUTS turns 16 bytes of text into a weighted bit each, set where the rule cuts. A table
// look-up gives 0 beyond its 64 bytes, so each answers for a quarter. V4 has the previous rows.
#define CUTS(text) \
	VTBL   text.B16, [V16.B16, V17.B16, V18.B16, V19.B16], V5.B16; \
	VSUB   V13.B16, text.B16, text.B16; \
	VTBL   text.B16, [V20.B16, V21.B16, V22.B16, V23.B16], V6.B16; \
	VSUB   V13.B16, text.B16, text.B16; \
	VTBL   text.B16, [V24.B16, V25.B16, V26.B16, V27.B16], V7.B16; \
	VSUB   V13.B16, text.B16, text.B16; \
	VTBL   text.B16, [V28.B16, V29.B16, V30.B16, V31.B16], V8.B16; \
	VORR   V6.B16, V5.B16, V5.B16; \
	VORR   V8.B16, V7.B16, V7.B16; \
	VORR   V7.B16, V5.B16, V5.B16; \
	VTBL   V5.B16, [V15.B16], V6.B16; \
	VTBL   V5.B16, [V14.B16], V5.B16; \
	VEXT   $15, V6.B16, V4.B16, V7.B16; \
	VMOV   V6.B16, V4.B16; \
	VCMTST V5.B16, V7.B16, text.B16; \
	VAND   V14.B16, text.B16, text.B16

// The twin of markPortable.
//
// func markNEON(rule *Rule, text *byte, marks *uint64, words int)
TEXT ·markNEON(SB), NOSPLIT, $0-32
	MOVD   rule+0(FP), R0
	MOVD   text+8(FP), R1
	MOVD   marks+16(FP), R2
	MOVD   words+24(FP), R3
	ADD    $Rule_cuts, R0, R4
	VLD1   (R4), [V15.B16]
	ADD    $Rule_class, R0, R4
	VLD1.P 64(R4), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1.P 64(R4), [V20.B16, V21.B16, V22.B16, V23.B16]
	VLD1.P 64(R4), [V24.B16, V25.B16, V26.B16, V27.B16]
	VLD1   (R4), [V28.B16, V29.B16, V30.B16, V31.B16]
	MOVD   $0x8040201008040201, R4
	VDUP   R4, V14.D2                                   // 1<<(i&7)
	VMOVI  $64, V13.B16
	VMOVI  $255, V4.B16

loop:
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	CUTS(V0)
	CUTS(V1)
	CUTS(V2)
	CUTS(V3)
	VADDP  V1.B16, V0.B16, V0.B16
	VADDP  V3.B16, V2.B16, V2.B16
	VADDP  V2.B16, V0.B16, V0.B16
	VADDP  V0.B16, V0.B16, V0.B16
	VST1.P [V0.D1], 8(R2)
	SUBS   $1, R3
	BNE    loop
	RET
