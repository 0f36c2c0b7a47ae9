package batch

import (
	"context"
	"slices"
	"sort"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A shuffled stream reads its ranges in a new order in each epoch, several of them at a time.
// Nobody knows how many rows come before a range without a pass over them, so a row's
// number is first its lane's and its place there, and is put right only for those who ask.
const (
	mostLanes = 16
	laneShift = 48
)

// dealRanges shuffles the ranges, and gives each in turn to the lane that has least to read.
func (l *StreamLoader) dealRanges(epoch int) [][]int {
	order := make([]int, len(l.ranges))
	for i := range order {
		order[i] = i
	}
	random := newRandom(mix(l.order.Seed), uint64(epoch))
	shuffle(&random, order)
	lanes := make([][]int, min(mostLanes, len(order)))
	sizes := make([]int64, len(lanes))
	for _, i := range order {
		lightest := slices.Index(sizes, slices.Min(sizes))
		lanes[lightest], sizes[lightest] = append(lanes[lightest], i), sizes[lightest]+1+l.ranges[i].Size()
	}
	return lanes
}

func (l *StreamLoader) lanes(epoch int) (lanes corpus.Lanes) {
	for _, dealt := range l.dealRanges(epoch) {
		ranges := make([]*corpus.Stream, len(dealt))
		for k, i := range dealt {
			ranges[k] = l.ranges[i]
		}
		lanes = append(lanes, corpus.Chain(ranges))
	}
	return lanes
}

// numbersByLane reports whether row numbers need [StreamLoader.Renumber]. Packed rows
// are other rows in each epoch, and keep their numbers in the order of reading.
func (l *StreamLoader) numbersByLane() bool {
	return len(l.ranges) > 1 && l.stream.Head().Schema.Pack == ""
}

// A numbering says, for each range of a lane, where its rows start in the lane and in the stream.
type numbering struct {
	epoch int
	lanes [][]struct{ inLane, inStream int64 }
}

// Renumber turns an epoch's numbers by lane into those that the rows have in the unshuffled stream.
// Its first call makes a pass to count them.
func (l *StreamLoader) Renumber(ctx context.Context, epoch int, index []int64) error {
	n := l.numbering.Load()
	if n == nil || n.epoch != epoch {
		starts, err := l.starts.get(func() ([]int64, error) { return l.countRows(ctx) })
		if err != nil {
			return err
		}
		n = &numbering{epoch: epoch}
		for _, dealt := range l.dealRanges(epoch) {
			lane := make([]struct{ inLane, inStream int64 }, len(dealt))
			var rows int64
			for k, i := range dealt {
				lane[k].inLane, lane[k].inStream = rows, starts[i]
				rows += starts[i+1] - starts[i]
			}
			n.lanes = append(n.lanes, lane)
		}
		l.numbering.Store(n)
	}
	for i, number := range index {
		if number == Filler {
			continue
		}
		if number < 0 || int(number>>laneShift) >= len(n.lanes) {
			return fault.Argumentf("%d is not the number of a row in a lane", number)
		}
		lane, row := n.lanes[number>>laneShift], number&(1<<laneShift-1)
		in := lane[sort.Search(len(lane), func(k int) bool { return lane[k].inLane > row })-1]
		index[i] = in.inStream + row - in.inLane
	}
	return nil
}

// countRows returns where each range's rows start in the stream, and then their total.
func (l *StreamLoader) countRows(ctx context.Context) ([]int64, error) {
	progress := work.Begin(ctx, l.stream.Source.Size())
	defer progress.End()
	starts := make([]int64, len(l.ranges)+1)
	err := work.Each(ctx, len(l.ranges), func(_, i int) error {
		defer progress.Advance(int(l.ranges[i].Size()))
		lanes := corpus.Lanes{l.ranges[i]}
		var at places
		for part, err := range l.stream.From(ctx, lanes, nil) {
			if err != nil {
				return l.located(ctx, err, lanes, at)
			}
			starts[i+1], at = starts[i+1]+int64(part.Len()), part.Start
		}
		return nil
	})
	for i := range l.ranges {
		starts[i+1] += starts[i]
	}
	return starts, err
}
