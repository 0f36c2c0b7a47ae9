package dataset

import (
	"io/fs"
	"os"
	"runtime"

	"github.com/edsrzf/mmap-go"

	"github.com/batchloom/batchloom/core/fault"
)

// A mapping is a file in memory. It is unmapped once no block refers to it.
//
// If the file is cut short, its lost pages fault, but the rest of its last page silently
// turns to zeros. Either way its ending is gone, so whoever has read rows looks at that.
type mapping struct {
	data     mmap.MMap `snapshot:"-"`
	path     string
	ending   []byte // a view
	original string
}

func mapFile(file *os.File) (*mapping, error) {
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: file.Name(), Err: err}
	}
	ending := data[max(0, len(data)-64):]
	m := &mapping{data, file.Name(), ending, string(ending)}
	runtime.AddCleanup(m, func(data mmap.MMap) { _ = data.Unmap() }, data)
	return m, nil
}

// Intact returns an error if the block views a file that has been cut short or rewritten.
func (b *Block) Intact() error {
	if m := b.mapping; m != nil && string(m.ending) != m.original {
		return fault.Position{Path: m.path}.Errorf("the file was cut short or rewritten while in use; load the dataset again once it is whole")
	}
	return nil
}

// Intact is [Block.Intact] for all the rows.
func (d *Dataset) Intact() error {
	for i := range d.blocks {
		if err := d.blocks[i].Intact(); err != nil {
			return err
		}
	}
	return nil
}
