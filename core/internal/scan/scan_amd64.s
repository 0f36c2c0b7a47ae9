//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MASK sets a bit in dst for each of the 64 bytes in Y2 and Y3 that equals pattern's.
#define MASK(pattern, dst) \
	VPCMPEQB  pattern, Y2, Y4; \
	VPCMPEQB  pattern, Y3, Y5; \
	VPMOVMSKB Y4, dst;         \
	VPMOVMSKB Y5, CX;          \
	SHLQ      $32, CX;         \
	ORQ       CX, dst

// TAB moves the lowest tab of AX into the line's Ends. It stores rubbish when
// none is left, which is cheaper than a branch on their number.
#define TAB(i) \
	TZCNTQ AX, CX;                      \
	ADDL   R10, CX;                     \
	MOVB   CX, (Line_Ends+i)(DI)(R14*1); \
	BLSRQ  AX, AX

// func linesAVX2(data []byte, from int, out []Line) int
TEXT ·linesAVX2(SB), NOSPLIT, $0-64
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), R8
	SUBQ $64, R8                // the last place where a window fits
	MOVQ from+24(FP), BX        // the start of the line
	MOVQ out_base+32(FP), DI
	MOVQ out_len+40(FP), R9     // the lines still wanted

	MOVL         $'\t', AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $'\n', AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1

line:
	TESTQ R9, R9
	JZ    done
	XORL  R10, R10 // the window's distance from the start of the line
	XORL  R11, R11 // the tabs so far
	MOVL  $1, R12  // whether a cell starts at the window's first byte
	XORL  R13, R13 // the ends of empty cells

window:
	LEAQ    (BX)(R10*1), CX
	CMPQ    CX, R8
	JGT     done
	VMOVDQU (SI)(CX*1), Y2
	VMOVDQU 32(SI)(CX*1), Y3
	MASK(Y1, DX)
	MASK(Y0, AX)

	// Keep the delimiters up to the first line feed, and see if two are adjacent.
	BLSMSKQ DX, CX
	ANDQ    CX, AX
	ANDQ    DX, CX
	ORQ     AX, CX
	LEAQ    (R12)(CX*2), R12
	ANDQ    CX, R12
	ORQ     R12, R13
	MOVQ    CX, R12
	SHRQ    $63, R12

	MOVL    $const_Cells, R14
	CMPL    R11, R14
	CMOVLCS R11, R14
	POPCNTQ AX, CX
	ADDL    CX, R11
	TAB(0)
	TAB(1)
	TAB(2)
	TAB(3)
	TAB(4)
	TAB(5)
	TAB(6)
	TAB(7)

	ADDQ  $64, R10
	TESTQ DX, DX
	JZ    window

	MOVL    BX, Line_Start(DI)
	TZCNTQ  DX, DX
	ADDQ    R10, BX
	LEAQ    -64(BX)(DX*1), BX
	MOVL    BX, Line_End(DI)
	MOVL    R11, Line_Tabs(DI)
	POPCNTQ R13, R13
	MOVL    R13, Line_Hollow(DI)
	INCQ    BX
	ADDQ    $Line__size, DI
	DECQ    R9
	JMP     line

done:
	MOVQ out_len+40(FP), AX
	SUBQ R9, AX
	MOVQ AX, ret+56(FP)
	VZEROUPPER
	RET
