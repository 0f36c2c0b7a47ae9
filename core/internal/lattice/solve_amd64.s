//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Each round reads the walks from one array and writes those that go on to the
// other. A trie node is its label plus one (9 bits), base (28) and value plus one.
//
// func fillMatrix(s *Solver, pieces *trie.Node, scores *float32, walks int)
TEXT ·fillMatrix(SB), NOSPLIT, $0-32
	MOVQ s+0(FP), R8
	MOVQ pieces+8(FP), R9
	MOVQ scores+16(FP), R10
	MOVQ walks+24(FP), CX
	LEAQ Solver_walks(R8), R11
	LEAQ (Solver_walks+8*(const_MaxWord+1))(R8), R12
	XORL R14, R14

round:
	MOVQ R11, SI
	LEAQ (SI)(CX*8), R13
	XORL CX, CX

step:
	MOVWLZX walk_at(SI), DX
	MOVWLZX (Solver_bytes+wordByte_value)(R8)(DX*4), BX
	MOVWLZX (Solver_bytes+wordByte_chars)(R8)(DX*4), DX
	MOVL    walk_base(SI), AX
	ADDL    BX, AX
	MOVQ    (R9)(AX*8), AX

	// The node is zero unless it is the child.
	NOTL    BX
	ADDL    AX, BX
	TESTL   $511, BX
	CMOVQNE R14, AX

	MOVL walk_at(SI), DI
	LEAL 1(DI), BX
	MOVL BX, walk_at(R12)(CX*8)
	SHRL $16, DI
	ADDL DI, DX
	MOVQ AX, BX
	SHRQ $37, BX
	MOVL BX, Solver_ids(R8)(DX*4)
	MOVL (R10)(BX*4), BX
	MOVL BX, Solver_scores(R8)(DX*4)

	// Keep the walk if its node has children.
	SHRQ $9, AX
	ANDL $0xFFFFFFF, AX
	MOVL AX, walk_base(R12)(CX*8)
	NEGL AX
	ADCL $0, CX
	ADDQ $8, SI
	CMPQ SI, R13
	JB   step

	XCHGQ R11, R12
	TESTL CX, CX
	JNZ   round
	RET

// OFFER offers eight sums, in Y7, to the places ahead. Y10 has the current character's number.
#define OFFER(best, runnerUp, from) \
	VCMPPS    $1, Y7, best, Y8; \
	VBLENDVPS Y8, Y10, from, from; \
	VMINPS    Y7, best, Y8; \
	VMAXPS    Y8, runnerUp, runnerUp; \
	VMAXPS    Y7, best, best

// SHIFT moves 16 lanes down by one, and brings in -Inf.
#define SHIFT(low, high) \
	VPERM2F128 $0x21, high, low, Y7; \
	VPERM2F128 $0x21, Y11, high, Y8; \
	VPALIGNR   $4, low, Y7, low; \
	VPALIGNR   $4, high, Y8, high

// Y0 to Y5 hold the scores, runners-up and starts of the 16 nodes ahead.
//
// func chooseAVX2(s *Solver, unknown, sum float32, chars int)
TEXT ·chooseAVX2(SB), NOSPLIT, $0-24
	MOVQ         s+0(FP), R8
	MOVQ         chars+16(FP), CX
	LEAQ         (Solver_scores+4)(R8), SI
	LEAQ         (Solver_nodes+node__size)(R8), DI
	VPCMPEQD     Y9, Y9, Y9
	VPSLLD       $23, Y9, Y11              // -Inf
	VBROADCASTSS unknown+8(FP), Y12
	VBLENDPS     $1, Y12, Y11, Y12         // the least that a single character scores
	VBROADCASTSS sum+12(FP), Y6
	VPXOR        Y10, Y10, Y10
	VMOVAPS      Y11, Y0
	VMOVAPS      Y11, Y1
	VMOVAPS      Y11, Y2
	VMOVAPS      Y11, Y3

loop:
	VMAXPS  (SI), Y12, Y7
	VADDPS  Y7, Y6, Y7
	OFFER(Y0, Y2, Y4)
	VADDPS  32(SI), Y6, Y7
	OFFER(Y1, Y3, Y5)
	VMOVUPS Y11, (SI)
	VMOVUPS Y11, 32(SI)

	VBROADCASTSS X0, Y6
	VMOVSS       X0, node_score(DI)
	VMOVSS       X2, node_runnerUp(DI)
	VMOVSS       X4, node_from(DI)
	SHIFT(Y0, Y1)
	SHIFT(Y2, Y3)
	SHIFT(Y4, Y5)
	VPSUBD       Y9, Y10, Y10
	ADDQ         $(4*const_stride), SI
	ADDQ         $node__size, DI
	DECQ         CX
	JNZ          loop
	VZEROUPPER
	RET
