package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
)

// places has one place for each lane, or none at the start of an epoch.
type places []dataset.Place

// UnmarshalJSON also takes the single place of version 1.
func (p *places) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]dataset.Place)(p))
}

func (l *StreamLoader) remember(w Window, in pass) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.windows == nil {
		l.windows = map[pass][]Window{}
	}
	// A position without its window is still right, only slower to resume.
	maps.DeleteFunc(l.windows, func(old pass, _ []Window) bool { return old.epoch < in.epoch-1 })
	if at, found := slices.BinarySearchFunc(l.windows[in], w.Row, func(w Window, row int) int { return w.Row - row }); !found {
		l.windows[in] = slices.Insert(l.windows[in], at, w)
	}
}

// withWindow gives a position the window of the last batch before it. A later
// window would save some reading, but not every rank need have come to it yet.
func (l *StreamLoader) withWindow(at Position) Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := l.windows[pass{at.Epoch, max(1, at.Ranks)}]
	if at.Window == nil {
		at.Window = new(Window)
	}
	after, _ := slices.BinarySearchFunc(seen, at.Steps, func(w Window, step int) int { return w.Step - step })
	if after > 0 && seen[after-1].Step > at.Window.Step {
		at.Window = new(seen[after-1])
	}
	return at
}

type streamFiles struct{ digest, stamp hash }

// state reads every byte of the files at its first call, unless a saved state's stamp vouches for them.
func (l *StreamLoader) state(ctx context.Context, at Position, saved streamFiles) (State, error) {
	encoding, err := l.encoding.get(func() (uint64, error) { return l.stream.Fingerprint(ctx) })
	if err != nil {
		return State{}, err
	}
	if l.head.rows.AddsEnds() {
		encoding = mix(encoding) // the end token makes rows longer, and some into two
	}
	files, err := l.files.get(func() (streamFiles, error) {
		stamp := hash(l.stream.Source.Stamp())
		if stamp != 0 && stamp == saved.stamp {
			return saved, nil
		}
		digest, err := l.stream.Source.Digest(ctx)
		return streamFiles{hash(digest), stamp}, err
	})
	return State{Version: stateVersion, Position: at, Order: l.order, Data: l.withPadding(encoding), Files: files.digest, Stamp: files.stamp}, err
}

// IsHashed is that of [Passes].
func (l *StreamLoader) IsHashed() bool { return l.files.made.Load() }

// withPadding adds to a fingerprint the options that move rows between buckets.
func (l *StreamLoader) withPadding(fingerprint uint64) hash {
	if l.order.grouped() {
		fingerprint ^= hashWidths([]int32{int32(l.head.shape.PadTo), int32(l.head.shape.PadToMultiple)})
	}
	return hash(fingerprint)
}

// Save describes a position for Restore.
func (l *StreamLoader) Save(ctx context.Context, at Position) (State, error) {
	l, err := l.planner(ctx, at)
	switch {
	case err != nil:
		return State{}, err
	case at.Version1:
		return State{Version: 1, Position: l.withWindow(at), Order: l.order, Data: l.sampled[0]}, nil
	}
	return l.state(ctx, l.withWindow(at), streamFiles{})
}

// Restore returns a saved position, if it means here what it meant there.
func (l *StreamLoader) Restore(ctx context.Context, saved State) (Position, error) {
	at := saved.Position
	at.Version1 = saved.Version == 1
	l, err := l.planner(ctx, at)
	if err != nil {
		return at, err
	}
	here := State{Order: l.order}
	if at.Version1 {
		here.Data = l.sampled[max(0, slices.Index(l.sampled, saved.Data))]
	} else if saved.Version == stateVersion {
		here, err = l.state(ctx, at, streamFiles{saved.Files, saved.Stamp})
	}
	if err == nil {
		err = saved.matches(here)
	}
	if err == nil {
		err = checkStreamPosition(at)
	}
	if err != nil {
		return at, err
	}
	if at.Version1 = at.Version1 && at.hasBegun(); !at.hasBegun() {
		at.Window = nil
	} else if w := *at.Window; at.Version1 && len(w.Part) == 1 {
		w.Part = places{{Offset: w.Part[0].Offset, Row: w.Row - w.Skip}} // version 1 did not count the rows before a part
		at.Window = &w
	}
	return at, nil
}

// planner returns the loader whose plan a position points into. In version 1, files were read in their order.
func (l *StreamLoader) planner(ctx context.Context, at Position) (*StreamLoader, error) {
	if !at.Version1 {
		return l, nil
	}
	return l.version1.get(func() (*StreamLoader, error) {
		stream, fingerprints, err := l.stream.Version1(ctx)
		if err != nil {
			return nil, err
		}
		old := &StreamLoader{stream: stream, head: l.head, order: l.order, ranges: []*corpus.Stream{stream.Source}}
		for _, fingerprint := range fingerprints {
			old.sampled = append(old.sampled, l.withPadding(fingerprint))
		}
		return old, nil
	})
}

func checkStreamPosition(at Position) error {
	const most = 1 << 47 // beyond any stream, and far from overflow
	if w := at.Window; w == nil || min(w.Skip, w.Row, w.Step, at.Epoch) < 0 || at.Steps < w.Step || max(w.Skip, w.Row, at.Steps) > most ||
		slices.ContainsFunc(w.Part, func(p dataset.Place) bool { return p.Row < 0 || p.Row > most }) {
		return fault.Argumentf("the state has no valid position in a stream")
	}
	return nil
}
