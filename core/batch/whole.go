package batch

import (
	"context"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
)

// Whole makes one batch of all of a dataset's rows, which another system has
// chosen; see [dataset.Import]. The batch is nil if there are none.
func Whole(ctx context.Context, data *dataset.Dataset, shape Shape, epoch int) ([]Key, *Batch, error) {
	if shape.needsAlignment(&data.Schema) {
		return nil, nil, fault.Argumentf("the rows have no offsets, or no words of raw text; encode them with aligned=True")
	}
	c, err := NewCollator(ctx, data, shape)
	if err != nil || data.Len() == 0 {
		return nil, nil, err
	}
	index := make([]int64, c.Len())
	for i := range index {
		index[i] = int64(i)
	}
	b, err := c.Collate(ctx, index, epoch)
	return c.Keys(), b, err
}
