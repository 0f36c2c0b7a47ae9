//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Each function here has a twin in portable.go, which says what it does.

// For each size of chunk, 32 bytes: the mask of its bytes, then its size in
// the place that it has in a key. The last row stands for all longer chunks.
#define KEY(size, low, high) \
	DATA keys<>+(32*size)(SB)/8, $low; \
	DATA keys<>+(32*size+8)(SB)/8, $high; \
	DATA keys<>+(32*size+31)(SB)/1, $size

KEY(0, 0x0, 0x0)
KEY(1, 0xff, 0x0)
KEY(2, 0xffff, 0x0)
KEY(3, 0xffffff, 0x0)
KEY(4, 0xffffffff, 0x0)
KEY(5, 0xffffffffff, 0x0)
KEY(6, 0xffffffffffff, 0x0)
KEY(7, 0xffffffffffffff, 0x0)
KEY(8, 0xffffffffffffffff, 0x0)
KEY(9, 0xffffffffffffffff, 0xff)
KEY(10, 0xffffffffffffffff, 0xffff)
KEY(11, 0xffffffffffffffff, 0xffffff)
KEY(12, 0xffffffffffffffff, 0xffffffff)
KEY(13, 0xffffffffffffffff, 0xffffffffff)
KEY(14, 0xffffffffffffffff, 0xffffffffffff)
KEY(15, 0xffffffffffffffff, 0xffffffffffffff)
KEY(16, 0x0, 0x0)
GLOBL keys<>(SB), RODATA|NOPTR, $544

#define SPLAT(value, x, y) \
	MOVQ         $value, AX; \
	VMOVQ        AX, x; \
	VPBROADCASTQ x, y

// PLANE leaves -1 in Y3 for the bytes whose class has one bit set. A shuffle
// gives 0 for an index above 127, so each table answers for half the bytes.
#define PLANE(low, high) \
	VPSHUFB  Y0, low, Y3; \
	VPSHUFB  Y1, high, Y4; \
	VPOR     Y4, Y3, Y3; \
	VPAND    Y2, Y3, Y3; \
	VPCMPEQB Y2, Y3, Y3

// func markAVX2(rule *Rule, text *byte, marks *uint64, words int)
TEXT ·markAVX2(SB), NOSPLIT, $32-32
	MOVQ           rule+0(FP), DX
	MOVQ           text+8(FP), SI
	MOVQ           marks+16(FP), DI
	MOVQ           words+24(FP), CX
	ADDQ           CX, CX
	VBROADCASTI128 0(DX), Y8
	VBROADCASTI128 16(DX), Y9
	VBROADCASTI128 32(DX), Y10
	VBROADCASTI128 48(DX), Y11
	VBROADCASTI128 64(DX), Y12
	VBROADCASTI128 80(DX), Y13
	SPLAT(0x8080808080808080, X0, Y0)
	VMOVDQU        Y0, (SP)
	SPLAT(0x8040201008040201, X14, Y14) // 1<<(i&7)
	SPLAT(0x0707070707070707, X15, Y15)
	VPCMPEQB       Y7, Y7, Y7           // the rows of the previous 32 bytes

loop:
	VMOVDQU (SI), Y0
	VPXOR   (SP), Y0, Y1
	VPSRLW  $4, Y0, Y2
	VPAND   Y15, Y2, Y2
	VPSHUFB Y2, Y14, Y2

	// Y5 is the class, built from its highest bit down.
	PLANE(Y12, Y13)
	VPABSB Y3, Y5
	PLANE(Y10, Y11)
	VPADDB Y5, Y5, Y5
	VPSUBB Y3, Y5, Y5
	PLANE(Y8, Y9)
	VPADDB Y5, Y5, Y5
	VPSUBB Y3, Y5, Y5

	// Test each byte's class in the row of the byte before it.
	VBROADCASTI128 Rule_cuts(DX), Y6
	VPSHUFB        Y5, Y6, Y6
	VPSHUFB        Y5, Y14, Y5
	VPERM2I128     $0x21, Y6, Y7, Y3
	VPALIGNR       $15, Y3, Y6, Y3
	VMOVDQA        Y6, Y7
	VPAND          Y5, Y3, Y3
	VPCMPEQB       Y5, Y3, Y3
	VPMOVMSKB      Y3, AX
	MOVL           AX, (DI)
	ADDQ           $32, SI
	ADDQ           $4, DI
	DECQ           CX
	JNZ            loop
	VZEROUPPER
	RET

#define PLACE(i) \
	TZCNTQ AX, R8; \
	BLSRQ  AX, AX; \
	ADDL   BX, R8; \
	MOVL   R8, (4*i)(R9)

#define PLACES(i) PLACE(i); PLACE((i+1)); PLACE((i+2)); PLACE((i+3))

// It writes 16 places whether or not they are all there, since a count that
// varies from word to word would be mispredicted.
//
// func listBMI(marks *uint64, words int, cuts *int32) int
TEXT ·listBMI(SB), NOSPLIT, $0-32
	MOVQ marks+0(FP), SI
	MOVQ words+8(FP), CX
	MOVQ cuts+16(FP), DI
	XORL BX, BX
	XORL DX, DX

word:
	MOVQ    (SI), AX
	LEAQ    (DI)(DX*4), R9
	POPCNTQ AX, R8
	ADDQ    R8, DX
	PLACES(0)
	PLACES(4)

more:
	PLACES(8)
	PLACES(12)
	ADDQ  $32, R9
	TESTQ AX, AX
	JNZ   more
	ADDQ  $8, SI
	ADDL  $64, BX
	DECQ  CX
	JNZ   word
	MOVQ  DX, ret+24(FP)
	RET

// ROW turns the bounds of a chunk into the offset of its row in keys, in BX.
#define ROW(start, end) \
	MOVL    end, BX; \
	SUBL    start, BX; \
	CMPL    BX, R13; \
	CMOVLHI R13, BX; \
	SHLL    $5, BX

// func hashBMI(text *byte, cuts *int32, buckets *uint32, n int, shift uint)
TEXT ·hashBMI(SB), NOSPLIT, $0-40
	MOVQ text+0(FP), SI
	MOVQ cuts+8(FP), R8
	MOVQ buckets+16(FP), DI
	MOVQ shift+32(FP), R9
	MOVQ $const_lowFactor, R10
	MOVQ $const_highFactor, R11
	LEAQ keys<>(SB), R12
	MOVL $16, R13
	XORL CX, CX

loop:
	MOVL  (R8)(CX*4), DX
	ROW(DX, 4(R8)(CX*4))
	MOVQ  (SI)(DX*1), AX
	MOVQ  8(SI)(DX*1), DX
	ANDQ  (R12)(BX*1), AX
	ANDQ  8(R12)(BX*1), DX
	IMULQ R10, AX
	IMULQ R11, DX
	ADDQ  DX, AX
	SHRXQ R9, AX, AX
	MOVL  AX, (DI)(CX*4)
	INCQ  CX
	CMPQ  CX, n+24(FP)
	JB    loop
	RET

// func probeAVX2(table *bucket, text *byte, cuts *int32, buckets *uint32, ids *int32, end int) (chunks, added int)
TEXT ·probeAVX2(SB), NOSPLIT, $0-64
	MOVQ table+0(FP), R10
	MOVQ text+8(FP), SI
	MOVQ cuts+16(FP), R8
	MOVQ buckets+24(FP), R9
	MOVQ ids+32(FP), DI
	MOVQ end+40(FP), R11
	LEAQ keys<>(SB), R12
	MOVL $16, R13
	SPLAT(0x00FFFFFF00FFFFFF, X3, X3)
	XORL CX, CX
	JMP  test

	PCALIGN $32
loop:
	MOVL       (4*const_lookAhead)(R9)(CX*4), AX
	SHLQ       $6, AX
	PREFETCHT0 (R10)(AX*1)

	// Compare the chunk's key with both of the bucket's.
	ROW(DX, 4(R8)(CX*4))
	VMOVDQU     (SI)(DX*1), X0
	VPAND       (R12)(BX*1), X0, X0
	VPOR        16(R12)(BX*1), X0, X0
	VINSERTI128 $1, X0, Y0, Y0
	MOVL        (R9)(CX*4), DX
	SHLQ        $6, DX
	ADDQ        R10, DX
	VPCMPEQQ    (DX), Y0, Y0
	VMOVMSKPD   Y0, AX
	LEAL        (AX)(AX*1), BX
	ANDL        BX, AX
	TESTL       $10, AX                 // bit 1: the first key matches; bit 3: the second
	JZ          done

	// Copy four ids and keep as many as there are.
	ANDL    $8, AX
	VPAND   32(DX)(AX*2), X3, X0
	MOVBLZX 47(DX)(AX*2), AX
	VMOVDQU X0, (DI)
	LEAQ    (DI)(AX*4), DI
	INCQ    CX

test:
	MOVL (R8)(CX*4), DX
	CMPQ DX, R11
	JB   loop

done:
	MOVQ CX, chunks+48(FP)
	SUBQ ids+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, added+56(FP)
	VZEROUPPER
	RET
