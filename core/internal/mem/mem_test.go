package mem

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCopyAgreesWithTheBuiltIn(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	source := make([]byte, 9000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	for range 2000 {
		got, want := make([]byte, 9000), make([]byte, 9000)
		from, to := random.IntN(9000), random.IntN(9000)
		if CopyUncached(got[to:], source[from:]) != copy(want[to:], source[from:]) || !bytes.Equal(got, want) {
			t.Fatalf("copying from %d to %d differs", from, to)
		}
	}
}
