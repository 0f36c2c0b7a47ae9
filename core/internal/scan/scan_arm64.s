//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MASK leaves in dst 16 sums, whose pairs are a bit for each of the 64 bytes in V0 to V3 that equals pattern's.
#define MASK(pattern, dst) \
	VCMEQ pattern.B16, V0.B16, V4.B16; \
	VCMEQ pattern.B16, V1.B16, V5.B16; \
	VCMEQ pattern.B16, V2.B16, V6.B16; \
	VCMEQ pattern.B16, V3.B16, V7.B16; \
	VAND  V18.B16, V4.B16, V4.B16; \
	VAND  V18.B16, V5.B16, V5.B16; \
	VAND  V18.B16, V6.B16, V6.B16; \
	VAND  V18.B16, V7.B16, V7.B16; \
	VADDP V5.B16, V4.B16, V4.B16; \
	VADDP V7.B16, V6.B16, V6.B16; \
	VADDP V6.B16, V4.B16, dst.B16

// TAB moves the lowest tab of R10 into the line's Ends. It stores rubbish when
// none is left, which is cheaper than a branch on their number.
#define TAB(i) \
	RBIT R10, R12; \
	CLZ  R12, R12; \
	ADD  R5, R12; \
	MOVB R12, (Line_Ends+i)(R13); \
	SUB  $1, R10, R12; \
	AND  R12, R10

// func vectorLines(data []byte, from int, out []Line) int
TEXT ·vectorLines(SB), NOSPLIT, $0-64
	MOVD  data_base+0(FP), R0
	MOVD  data_len+8(FP), R1
	SUB   $64, R1                  // the last place where a window fits
	MOVD  from+24(FP), R2          // the start of the line
	MOVD  out_base+32(FP), R3
	MOVD  out_len+40(FP), R4       // the lines still wanted
	VMOVI $'\t', V16.B16
	VMOVI $'\n', V17.B16
	MOVD  $0x8040201008040201, R10
	VDUP  R10, V18.D2
	MOVD  $const_Cells, R9

line:
	CBZ  R4, done
	MOVD ZR, R5 // the window's distance from the start of the line
	MOVD ZR, R6 // the tabs so far
	MOVD $1, R7 // whether a cell starts at the window's first byte
	MOVD ZR, R8 // the ends of empty cells

window:
	ADD   R2, R5, R12
	CMP   R1, R12
	BGT   done
	ADD   R0, R12
	VLD1  (R12), [V0.B16, V1.B16, V2.B16, V3.B16]
	MASK(V16, V19)
	MASK(V17, V20)
	VADDP V20.B16, V19.B16, V19.B16
	VMOV  V19.D[0], R10
	VMOV  V19.D[1], R11

	// Keep the delimiters up to the first line feed, and see if two are adjacent.
	SUB $1, R11, R12
	EOR R11, R12
	AND R12, R10
	AND R11, R12
	ORR R10, R12
	ORR R12<<1, R7
	AND R12, R7
	ORR R7, R8
	LSR $63, R12, R7

	CMP     R9, R6
	CSEL    LO, R6, R9, R13
	ADD     R3, R13
	FMOVD   R10, F4
	VCNT    V4.B8, V4.B8
	VUADDLV V4.B8, V4
	FMOVD   F4, R12
	ADD     R12, R6
	TAB(0)
	TAB(1)
	TAB(2)
	TAB(3)
	TAB(4)
	TAB(5)
	TAB(6)
	TAB(7)

	ADD $64, R5
	CBZ R11, window

	MOVW R2, Line_Start(R3)
	RBIT R11, R11
	CLZ  R11, R11
	ADD  R5, R2
	ADD  R11, R2
	SUB  $64, R2
	MOVW R2, Line_End(R3)
	MOVW R6, Line_Tabs(R3)
	ORR  R8>>32, R8
	MOVW R8, Line_Hollow(R3)
	ADD  $1, R2
	ADD  $Line__size, R3
	SUB  $1, R4
	B    line

done:
	MOVD out_len+40(FP), R0
	SUB  R4, R0
	MOVD R0, ret+56(FP)
	RET
