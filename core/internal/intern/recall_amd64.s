//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// 64 zeros and then 64 bytes of 0xFF. The padding for a value of n bytes starts at 64-n.
#define ONES(at) DATA padding<>+at(SB)/8, $-1
ONES(64); ONES(72); ONES(80); ONES(88); ONES(96); ONES(104); ONES(112); ONES(120)
GLOBL padding<>(SB), RODATA|NOPTR, $128

#define ROW 12 // the size of a scan.Row

// func recallAVX2(m *memo, text *byte, rows []scan.Row, k int, codes *uint32) (known int, code *uint32)
TEXT ·recallAVX2(SB), NOSPLIT, $0-72
	MOVQ m+0(FP), R8
	MOVQ text+8(FP), SI
	MOVQ rows_base+16(FP), R9
	MOVQ rows_len+24(FP), R10
	MOVQ k+40(FP), R11
	MOVQ codes+48(FP), DI
	LEAQ padding<>+65(SB), R12
	MOVQ $0, code+64(FP)
	XORL CX, CX

	PCALIGN $32
loop:
	MOVL    (R9), AX
	MOVBLZX 3(R9)(R11*1), BX // the end of the cell before
	MOVBLZX 4(R9)(R11*1), DX
	CMPL    DX, $255
	JEQ     done
	ADDQ    BX, AX
	SUBQ    DX, BX           // minus one, less the size
	CMPQ    BX, $-const_memoWidth
	JLT     done

	PREFETCHT1 16384(SI)(AX*1) // for the next rows
	VMOVDQU    1(SI)(AX*1), Y0
	VMOVDQU    33(SI)(AX*1), Y1
	VPOR       (R12)(BX*1), Y0, Y0
	VPOR       32(R12)(BX*1), Y1, Y1

	// A poor hash could only cost time.
	VPADDB       Y0, Y1, Y2
	VEXTRACTI128 $1, Y2, X3
	VAESENC      X3, X2, X2
	VAESENC      X3, X2, X2
	VAESENC      X3, X2, X2
	VMOVD        X2, DX
	ANDL         $(const_memoSlots-1), DX
	MOVL         DX, AX
	SHLL         $6, AX

	VPXOR  (R8)(AX*1), Y0, Y2
	VPXOR  32(R8)(AX*1), Y1, Y3
	VPOR   Y2, Y3, Y2
	VPTEST Y2, Y2
	JNZ    enter
	MOVL   memo_codes(R8)(DX*4), AX
	MOVL   AX, (DI)(CX*4)
	ADDQ   $ROW, R9
	INCQ   CX
	CMPQ   CX, R10
	JB     loop
	JMP    done

enter:
	VMOVDQU Y0, (R8)(AX*1)
	VMOVDQU Y1, 32(R8)(AX*1)
	LEAQ    memo_codes(R8)(DX*4), AX
	MOVQ    AX, code+64(FP)

done:
	MOVQ CX, known+56(FP)
	VZEROUPPER
	RET
