package dataset

import (
	"encoding/binary"
	"errors"
	"io"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	"github.com/apache/arrow/go/v14/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// An arrowWriter writes blocks as the record batches of an Arrow IPC file.
type arrowWriter struct {
	*ipc.FileWriter
	rows   *Schema
	schema *arrow.Schema
}

func newArrowWriter(w io.WriteSeeker, s *Schema) (*arrowWriter, error) {
	var fields []arrow.Field
	for _, c := range new(Block).columns(s) {
		field := arrow.Field{Name: c.name, Type: c.kind}
		if c.bounds != nil {
			field.Type = arrow.ListOf(c.kind)
		}
		fields = append(fields, field)
	}
	metadata := arrow.MetadataFrom(map[string]string{formatName: strconv.Itoa(formatVersion)})
	schema := arrow.NewSchema(fields, &metadata)
	file, err := ipc.NewFileWriter(w, ipc.WithSchema(schema))
	return &arrowWriter{file, s, schema}, err
}

func (w *arrowWriter) write(b Block) error {
	buffers := func(data []byte) []*memory.Buffer { return []*memory.Buffer{nil, memory.NewBufferBytes(data)} }
	var arrays []arrow.Array
	for _, c := range b.columns(w.rows) {
		values := c.get()
		data := array.NewData(c.kind, len(values)/c.kind.Bytes(), buffers(values), nil, 0, 0)
		if c.bounds != nil {
			data = array.NewData(arrow.ListOf(c.kind), len(b.Sources), buffers(mem.Cast[byte](c.listBounds())), []arrow.ArrayData{data}, 0, 0)
		}
		arrays = append(arrays, array.MakeFromData(data))
	}
	return w.Write(array.NewRecord(w.schema, arrays, int64(len(b.Sources))))
}

var errLayout = errors.New("its columns are not those of the dataset")

// viewArrow returns the blocks of a file that an arrowWriter wrote, as views of it.
// Arrow's own reader would copy every buffer, so this follows the metadata itself.
func viewArrow(file []byte, s *Schema) (blocks []Block, err error) {
	const (
		trailer       = 10 // the footer's size and "ARROW1"
		footerBatches = 3  // field numbers in Arrow's File.fbs and Message.fbs
		messageHeader = 2
		batchNodes    = 1
		batchBuffers  = 2
		prefix        = 8 // before a message: a marker and its size
	)
	word := binary.LittleEndian.Uint64
	// Bounds checks catch whatever is out of place.
	if work.Guard(func() error {
		end := len(file) - trailer
		footer := rootTable(file[end-int(binary.LittleEndian.Uint32(file[end:])) : end])
		for places := structs(footer, footerBatches, 24); len(places) > 0; places = places[24:] {
			start, size := word(places), uint64(binary.LittleEndian.Uint32(places[8:]))
			message, body := rootTable(file[start+prefix:start+size]), file[start+size:][:word(places[16:])]
			var batch flatbuffers.Table
			message.Union(&batch, fieldOffset(message, messageHeader))
			nodes, buffers := structs(batch, batchNodes, 16), structs(batch, batchBuffers, 16)
			// Each node has a validity buffer, and then its values or bounds.
			next := func(width, extra int) []byte {
				data := body[word(buffers[16:]):][:(int(word(nodes))+extra)*width]
				nodes, buffers = nodes[16:], buffers[32:]
				return data
			}
			var b Block
			for _, c := range b.columns(s) {
				if c.bounds != nil {
					if bounds := mem.Cast[int32](next(4, 1)); c.depth == 1 {
						*c.bounds = bounds
					}
				}
				c.set(next(c.kind.Bytes(), 0))
			}
			if len(nodes) > 0 || len(b.Bounds) != len(b.Sources)+1 {
				return errLayout
			}
			blocks = append(blocks, b)
		}
		return nil
	}) != nil {
		return nil, errLayout
	}
	return blocks, nil
}

func rootTable(data []byte) flatbuffers.Table {
	return flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
}

func fieldOffset(t flatbuffers.Table, field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*field)))
}

// structs returns the bytes of a vector of fixed-size structs.
func structs(t flatbuffers.Table, field, size int) []byte {
	at := fieldOffset(t, field)
	if at == 0 {
		return nil
	}
	return t.Bytes[t.Vector(at):][:t.VectorLen(at)*size]
}
