//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// KEY is Table.Rank: it turns left into the key of a place, and spoils R13 and R14.
// It starts to fetch the merge's result, which the next step may need.
#define KEY(left, right, place) \
	SHLQ       $const_idBits, left; \
	ORQ        right, left; \
	MOVQ       Table_seed(SI), R13; \
	IMULQ      left, R13; \
	SHRXQ      R8, R13, R14; \
	MOVWLZX    (R10)(R14*2), R14; \
	ROLQ       $20, R13; \
	IMULQ      R14, R13; \
	SHRXQ      R9, R13, R13; \
	INCQ       left; \
	SHLQ       $const_rankBits, left; \
	DECQ       left; \
	XORQ       (R11)(R13*8), left; \
	MOVL       $const_Unranked, R13; \
	CMPQ       left, R13; \
	CMOVQHI    R13, left; \
	PREFETCHT0 (R12)(left*4); \
	SHLL       $8, left; \
	ORL        place, left

// The twin of mergePortable, where the compiler would branch on every comparison.
// The search for the best of the old keys overlaps the look-ups of the two new ones.
//
// func mergeAVX2(w *Word, t *Table, n int)
TEXT ·mergeAVX2(SB), NOSPLIT, $16-24
	MOVQ w+0(FP), DI
	MOVQ t+8(FP), SI
	MOVQ Table_pilotShift(SI), R8
	MOVQ Table_slotShift(SI), R9
	MOVQ Table_pilots(SI), R10
	MOVQ Table_slots(SI), R11
	MOVQ Table_Results(SI), R12

	// Keys are searched 16 at a time, so those beyond the word must be high.
	MOVQ     n+16(FP), CX
	MOVL     CX, DX
	ANDL     $-16, DX
	MOVQ     DX, lastGroup-8(SP)
	VPCMPEQD Y0, Y0, Y0
	VMOVDQU  Y0, Word_keys(DI)(DX*4)
	VMOVDQU  Y0, (Word_keys+32)(DI)(DX*4)
	MOVL     $-1, AX                       // the best key
	MOVL     AX, Word_keys(DI)

pair:
	MOVL    Word_IDs(DI)(CX*4), BX
	MOVL    (Word_IDs+4)(DI)(CX*4), DX
	KEY(BX, DX, CX)
	MOVL    BX, Word_keys(DI)(CX*4)
	CMPL    BX, AX
	CMOVLCS BX, AX
	LEAL    1(CX), DX
	MOVB    DX, Word_Next(DI)(CX*1)
	MOVB    CX, (Word_previous+1)(DI)(CX*1)
	DECL    CX
	JNZ     pair
	MOVB    CX, (Word_previous+1)(DI)
	JMP     test

	PCALIGN $32
step:
	// Place CX takes the id AX, between places BX and DX.
	MOVBLZX AX, CX
	SHRL    $8, AX
	MOVL    (R12)(AX*4), AX
	MOVBLZX Word_previous(DI)(CX*1), BX
	MOVBLZX Word_Next(DI)(CX*1), DX
	MOVL    $-1, Word_keys(DI)(CX*4)
	MOVL    $-1, Word_keys(DI)(BX*4)
	MOVL    $-1, Word_keys(DI)(DX*4)
	MOVBLZX Word_Next(DI)(DX*1), DX
	MOVL    AX, Word_IDs(DI)(CX*4)
	MOVB    DX, Word_Next(DI)(CX*1)
	MOVB    CX, Word_previous(DI)(DX*1)

	MOVQ     lastGroup-8(SP), R13
	VPCMPEQD Y0, Y0, Y0

group:
	VMOVDQU      Word_keys(DI)(R13*4), Y1
	VPMINUD      (Word_keys+32)(DI)(R13*4), Y1, Y1
	VPMINUD      Y1, Y0, Y0
	SUBQ         $16, R13
	JCC          group
	VEXTRACTI128 $1, Y0, X1
	VPMINUD      X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPMINUD      X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPMINUD      X1, X0, X0

	MOVL    Word_IDs(DI)(DX*4), R14
	MOVL    Word_IDs(DI)(BX*4), DX
	MOVL    AX, id-16(SP)
	KEY(AX, R14, CX)
	MOVL    AX, Word_keys(DI)(CX*4)
	MOVL    id-16(SP), CX
	KEY(DX, CX, BX)
	MOVL    DX, Word_keys(DI)(BX*4)
	VMOVD   X0, CX
	CMPL    DX, AX
	CMOVLCS DX, AX
	CMPL    CX, AX
	CMOVLCS CX, AX

test:
	CMPL AX, $(const_Unranked<<8)
	JB   step
	VZEROUPPER
	RET
