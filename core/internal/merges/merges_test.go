package merges

import (
	"math/rand/v2"
	"testing"
)

func TestTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The last sizes fill the slots as far as they ever are.
	for _, size := range []int{0, 1, 7, 100, 13_100, 52_400} {
		for _, ids := range []int32{3, 300, NoID} {
			list, want := make([]Merge, size), map[[2]int32]uint32{}
			for rank := range list {
				list[rank] = Merge{Left: random.Int32N(ids), Right: random.Int32N(ids)}
				want[[2]int32{list[rank].Left, list[rank].Right}] = uint32(rank)
			}
			table := NewTable(list)
			for _, m := range append(list, Merge{}, Merge{Left: NoID}) {
				for _, pair := range [][2]int32{{m.Left, m.Right}, {m.Right, m.Left}} {
					rank, ok := want[pair]
					if got := table.Rank(pair[0], pair[1]); ok && got != rank || !ok && got != Unranked {
						t.Fatalf("among %d merges, %v has rank %d", size, pair, got)
					}
				}
			}
		}
	}
}

func TestKernelAgreesWithItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var list []Merge
	for id := range int32(400) {
		list = append(list, Merge{random.Int32N(3 + id/20), random.Int32N(3 + id/20), 3 + random.Int32N(1+id/10)})
	}
	table := NewTable(list)
	var got, want Word
	for range 3000 {
		n := min(1+random.IntN(300), MaxWord)
		for i := range n {
			got.IDs[i+1] = random.Int32N(3)
		}
		want.IDs = got.IDs
		want.IDs[0], want.IDs[n+1] = NoID, NoID
		want.mergePortable(table, n)
		got.Merge(table, n)
		for i := 1; i <= n; i = int(want.Next[i]) {
			if got.IDs[i] != want.IDs[i] || got.Next[i] != want.Next[i] {
				t.Fatalf("place %d of %d differs", i, n)
			}
		}
	}
}
