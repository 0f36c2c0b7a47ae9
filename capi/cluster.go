package main

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/batchloom/batchloom/core/batch"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/work"
)

// These operations let many machines each encode a share of a corpus.
func init() {
	slow("cluster.shards", shardStream)
	slow("cluster.head", shareHead)
	slow("cluster.export", exportShare)
	slow("cluster.next", func(c *call, a struct{ Export ref[*arrowFiles] }) (any, error) { return a.Export.value.take(c) })
	slow("cluster.write", writeShare)
	slow("cluster.begin_save", func(c *call, a struct{ Folder string }) (any, error) {
		saving, err := dataset.BeginSave(a.Folder)
		if err != nil {
			return nil, err
		}
		return map[string]any{"handle": c.keep(saving), "draft": saving.Path}, nil
	})
	slow("cluster.commit", func(c *call, a struct {
		Head    ref[*dataset.Dataset]
		Saving  ref[dataset.Saving]
		Written []dataset.Written
	},
	) (any, error) {
		return nil, a.Saving.value.Commit(c, a.Head.value, a.Written)
	})
	quick("cluster.total", func(_ *call, a struct{ Reports []dataset.Report }) (any, error) {
		return dataset.Total(a.Reports), nil
	})
	quick("cluster.collate", collateArrow)
	quick("cluster.set_threads", func(_ *call, a struct{ Threads int }) (any, error) {
		return runtime.GOMAXPROCS(a.Threads), nil
	})
}

func shardStream(c *call, a struct {
	Dataset ref[*dataset.Stream] // its source knows the fields of the labels, which a shard may lack
	Bytes   int64
},
) (any, error) {
	shards, err := a.Dataset.value.Source.Shards(c, a.Bytes)
	described := make([]any, len(shards))
	for i, shard := range shards {
		described[i] = c.stream(shard)
	}
	return described, err
}

// shareArgs name one machine's part of a dataset.
type shareArgs struct {
	Dataset ref[dataset.Parts]
	Aligned bool
}

func (a *shareArgs) parts(ctx context.Context) (dataset.Parts, error) {
	if a.Aligned {
		return dataset.Align(ctx, a.Dataset.value)
	}
	return a.Dataset.value, nil
}

// shareHead returns what all shares have in common: a dataset with no rows, and its Arrow columns.
func shareHead(c *call, a shareArgs) (any, error) {
	data, err := a.parts(c)
	if err != nil {
		return nil, err
	}
	head := dataset.Header(data)
	file, err := head.Schema.EmptyArrow()
	return map[string]any{"handle": c.keep(head), "arrow": share(c, file)}, err
}

func writeShare(c *call, a struct {
	shareArgs
	Folder string
	First  int
},
) (any, error) {
	data, err := a.parts(c)
	if err != nil {
		return nil, err
	}
	return dataset.WriteRows(c, a.Folder, data, a.First)
}

// arrowFiles hands out a share's rows, one file in each call.
type arrowFiles struct {
	mu     sync.Mutex
	next   func() ([]byte, error, bool)
	stop   func()
	cancel context.CancelFunc
}

func exportShare(c *call, a shareArgs) (any, error) {
	data, err := a.parts(c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	e := &arrowFiles{cancel: cancel}
	e.next, e.stop = iter.Pull2(work.Ahead(ctx, 1, func(ctx context.Context) iter.Seq2[[]byte, error] {
		return dataset.Export(ctx, data)
	}))
	return c.keep(e), nil
}

// take returns the next file, or nil at the end.
func (e *arrowFiles) take(c *call) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer context.AfterFunc(c, e.cancel)()
	file, err, more := e.next()
	if !more || err != nil {
		return nil, err
	}
	return share(c, file), nil
}

// Release stops the export. That must happen off the caller's thread, to which this goroutine is locked.
func (e *arrowFiles) Release() {
	e.cancel()
	go func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		_ = work.Guard(func() error { e.stop(); return nil })
	}()
}

// collateArrow returns the keys and the record of a batch of an Arrow file's rows, or nil if it has none.
func collateArrow(c *call, a struct {
	batch.Shape
	Head  ref[*dataset.Dataset]
	Arrow span[byte]
	Epoch int
},
) (any, error) {
	rows, err := dataset.Import(a.Head.value, a.Arrow)
	if err != nil {
		return nil, err
	}
	keys, b, err := batch.Whole(c, rows, a.Shape, a.Epoch)
	if b == nil {
		return nil, err
	}
	return map[string]any{"keys": keys, "record": c.record(b)}, nil
}
