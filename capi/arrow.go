package main

// #include "arrow.h"
import "C"

import (
	"bytes"
	"unsafe"

	"github.com/apache/arrow/go/v14/arrow"
	arrowarray "github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/cdata"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/batchloom/batchloom/core/fault"
)

func init() { quick("batch.to_arrow", exportArrow) }

var arrowTypes = map[string]arrow.FixedWidthDataType{
	"int64": &arrow.Int64Type{}, "int32": &arrow.Int32Type{}, "int16": &arrow.Int16Type{}, "int8": &arrow.Int8Type{},
	"uint8": &arrow.Uint8Type{}, "float64": &arrow.Float64Type{}, "float32": &arrow.Float32Type{}, "float16": &arrow.Float16Type{},
}

// An export keeps the buffers of an exported array alive.
type export struct {
	pins
	batch *heldBatch
}

// Release is called when the consumer has released the array and all its children.
func (e *export) Release() {
	e.Unpin()
	if e.batch != nil {
		e.batch.Release()
	}
}

type arrowColumn struct {
	Name, DType string
	Shape       []int
	Data        span[byte]
}

// exportArrow fills a zeroed ArrowSchema and ArrowArray with a struct of padded
// lists. Columns that lie in the batch's memory are shared, and others copied.
func exportArrow(_ *call, a struct {
	Batch         optional[*heldBatch]
	Columns       []arrowColumn
	Schema, Array uintptr
},
) (any, error) {
	rows := 0
	for i, column := range a.Columns {
		if arrowTypes[column.DType] == nil || len(column.Shape) == 0 || i > 0 && column.Shape[0] != rows {
			return nil, fault.Argumentf("%s cannot go to Arrow; it must be numbers, with as many rows as the other keys", fault.Quote(column.Name))
		}
		rows = column.Shape[0]
	}
	e := &export{batch: a.Batch.value}
	if e.batch != nil {
		e.batch.users.Add(1)
	}
	fields := make([]arrow.Field, len(a.Columns))
	children := make([]arrow.ArrayData, len(a.Columns))
	for i, column := range a.Columns {
		children[i] = e.nest(arrowTypes[column.DType], column.Shape, column.Data)
		fields[i] = arrow.Field{Name: column.Name, Type: children[i].DataType()}
	}
	data := arrowarray.NewData(arrow.StructOf(fields...), rows, []*memory.Buffer{nil}, children, 0, 0)
	schema, array := &foreign[cdata.CArrowSchema](a.Schema, 1)[0], &foreign[cdata.CArrowArray](a.Array, 1)[0]
	cdata.ExportArrowArray(arrowarray.NewStructData(data), array, schema)
	C.bl_guard_export((*C.struct_ArrowSchema)(unsafe.Pointer(schema)), (*C.struct_ArrowArray)(unsafe.Pointer(array)), C.bl_handle(newHandle(e)))
	return nil, nil
}

// nest wraps values in a list for each axis after the first. These are not
// fixed-size lists, so that batches of any width share a schema.
func (e *export) nest(kind arrow.FixedWidthDataType, shape []int, values []byte) arrow.ArrayData {
	if len(shape) == 1 {
		if e.batch == nil || addressOf(values)-addressOf(e.batch.Memory) >= uintptr(len(e.batch.Memory)) {
			values = bytes.Clone(values)
		}
		return arrowarray.NewData(kind, shape[0], e.buffers(values), nil, 0, 0)
	}
	offsets := make([]int32, shape[0]+1)
	for i := range offsets {
		offsets[i] = int32(i * shape[1])
	}
	inner := e.nest(kind, append([]int{shape[0] * shape[1]}, shape[2:]...), values)
	return arrowarray.NewData(arrow.ListOf(inner.DataType()), shape[0], e.buffers(arrow.Int32Traits.CastToBytes(offsets)), []arrow.ArrayData{inner}, 0, 0)
}

func (e *export) buffers(data []byte) []*memory.Buffer {
	e.Pin(unsafe.SliceData(data))
	return []*memory.Buffer{nil, memory.NewBufferBytes(data)}
}
